// The C++ side's view of sf16_builtins.h.
#pragma once

#define SF_VECTOR
#include "runtime/sf16_builtins.h"
