// sfjit's C++ API. docs/api.md is the reference.
#pragma once

#include "sfjit/cancellation.hpp"
#include "sfjit/device.hpp"
#include "sfjit/errors.hpp"
#include "sfjit/kernel.hpp"
#include "sfjit/number.hpp"
#include "sfjit/policy.hpp"
#include "sfjit/result.hpp"
#include "sfjit/trace.hpp"
