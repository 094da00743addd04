#pragma once

#include <string_view>

namespace sfjit::jit {

/// The linker's hash of the file that this code is in, or nothing if it was linked without one.
std::string_view build_id();

}  // namespace sfjit::jit
