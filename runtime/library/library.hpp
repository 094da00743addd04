#pragma once

#include "runtime/launch/compilation.hpp"

namespace sfjit::runtime {

/// Both versions of the kernel, its tables and the helpers, behind one C function. The options
/// have been checked.
sf::Library make_library(const SharedKernel& kernel, const sf::CodeOptions& options);

}  // namespace sfjit::runtime
