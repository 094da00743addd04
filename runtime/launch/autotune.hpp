#pragma once

#include "runtime/launch/kernel_state.hpp"

namespace sfjit::runtime {

/// Tries each config on copies of the buffers, with the policy off, and gives the winner's trial.
/// The first with the fewest cycles decides the results. Wall time chooses among the configs that
/// have those results: all of them if the tuning is by time, and otherwise those that tie. If every
/// config breaks a limit or faults, the first one's error is thrown.
sf::LaunchInfo tune(KernelState& kernel, const trace::Tuning& tuning, const sf::Launch& how,
                    const Binding& binding);

}  // namespace sfjit::runtime
