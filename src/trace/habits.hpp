// What sfjit calls the things that people bring from Triton. docs/triton.md lists them too.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sfjit::trace {

/// How to do what `tl.NAME` does, where `sf.NAME` does not exist.
std::optional<std::string> instead_of_function(std::string_view name);

/// Likewise for an attribute of a tensor, such as `v.to`.
std::optional<std::string> instead_of_method(std::string_view name);

/// Whether it is `triton`, or what `triton.language` is usually imported as.
inline bool is_triton_module(std::string_view name) { return name == "triton" || name == "tl"; }

}  // namespace sfjit::trace
