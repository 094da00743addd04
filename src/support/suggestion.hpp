#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sfjit {

/// "; did you mean 'x'?" for the candidate nearest to a misspelt name, or nothing.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace sfjit
