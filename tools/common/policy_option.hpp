#pragma once

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <string>
#include <vector>

#include "files/errors.hpp"
#include "sfjit/errors.hpp"
#include "sfjit/policy.hpp"

namespace sfjit::tools {

/// The policy with changes such as "all=warn,under=ignore", applied from left to right.
inline sf::Policy changed_policy(sf::Policy policy, const std::string& changes) {
  std::vector<std::string> parts;
  boost::split(parts, changes, boost::is_any_of(", "));
  for (const std::string_view part : parts) {
    if (part.empty()) continue;
    const std::size_t equals = part.find('=');
    if (equals == std::string_view::npos)
      files::reject("'{}' should be KIND=ACTION, as in over=warn", part);
    try {
      policy.set(part.substr(0, equals), part.substr(equals + 1));
    } catch (const sf::LaunchError& error) {
      files::reject("in '{}', {}", part, error.what());
    }
  }
  return policy;
}

}  // namespace sfjit::tools
