// The names that the C library has taken, which a kernel's library must leave to it.
#pragma once

#include <optional>
#include <string>

namespace sfjit::runtime {

/// What the function NAME, the archive libNAME.a or the header NAME.h would do to a program.
std::optional<std::string> clash_with_c_library(const std::string& name);

}  // namespace sfjit::runtime
