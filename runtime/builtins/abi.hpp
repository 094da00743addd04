// The C++ side's view of sf16_builtins.h.
#pragma once

#define SF_VECTOR
#include "runtime/builtins/portable.h"
// The helpers use its types.
#include "runtime/builtins/helpers.h"
#include "runtime/builtins/workspaces.hpp"
