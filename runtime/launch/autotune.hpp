#pragma once

#include "runtime/launch/kernel_state.hpp"

namespace sfjit::runtime {

/// Tries each config on copies of the buffers, with the policy off, and gives the winner's trial.
/// The fewest cycles win. Wall time chooses among those that tie and have the same results as the
/// first of them. If every config breaks a limit or faults, the first one's error is thrown.
sf::LaunchInfo tune(KernelState& kernel, std::span<const sf::Config> configs, const sf::Launch& how,
                    const Binding& binding);

}  // namespace sfjit::runtime
