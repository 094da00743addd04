// Which elements a launch stores to. Its results cannot tell, since it may store what was there.
#pragma once

#include <vector>

#include "runtime/launch/resolved_launch.hpp"

namespace sfjit::runtime {

/// By parameter, and then by element.
using WrittenElements = std::vector<std::vector<bool>>;

/// Runs it on copies. `work` is what it counted before.
WrittenElements written_elements(const ResolvedLaunch& launch, const sf::Counters& work,
                                 const sf::Launch& how);

}  // namespace sfjit::runtime
