#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sfjit::lang {

/// As `suggestion`, but nothing for a name that means something in Python, NumPy or Triton. Whoever
/// writes `tan` has not misspelt `tanh`.
std::string near_name(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace sfjit::lang
