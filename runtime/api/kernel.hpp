#pragma once

#include "runtime/launch/resolved_launch.hpp"

namespace sfjit::runtime {

/// For what reads the launch's buffers there and then, and so cannot be recorded.
ResolvedLaunch resolve_on_data(const sf::Kernel& kernel, const sf::Launch& how,
                               std::span<const sf::Argument> arguments);

}  // namespace sfjit::runtime
