#pragma once

#include "runtime/launch/kernel_state.hpp"

namespace sfjit::runtime {

/// Tries each config on copies of the buffers, with the policy off. The fewest cycles win, and
/// wall time breaks ties. If every config breaks a limit or faults, the first one's error is
/// thrown.
/// Gives the winner's trial.
sf::LaunchInfo tune(KernelState& kernel, std::span<const sf::Config> configs, const sf::Launch& how,
                    const Binding& binding);

}  // namespace sfjit::runtime
