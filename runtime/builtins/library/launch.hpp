// The C++ side's view of a library's ABI.
#pragma once

#include <stddef.h>

#include "runtime/builtins/grid.hpp"
#include "runtime/builtins/library/types.h"
// This uses the types of both.
#include "runtime/builtins/library/launch.h"

namespace sfjit::builtins {

inline constexpr int64_t longest_grid_axis = 65535, largest_buffer = 1 << 28;

}  // namespace sfjit::builtins
