// Looks for data on which a doubt of the proof comes true. It takes the slope of the suspect value
// by each input, as reverse-mode differentiation does, and moves each input to the end of its range
// that the slope points to. For a sum of products that is the worst case. Otherwise it is a guess,
// which only running it can confirm.
#pragma once

#include "domains/prover.hpp"

namespace sfjit::domains {

/// Moves each argument that has a range to the nearest value within it.
void clamp_to_ranges(const ir::Kernel& kernel, std::span<ir::RawArgument> arguments,
                     const Ranges& ranges);

/// Changes the arguments within their ranges, aiming at the first line that the proof did not
/// clear. Gives how many programs must run to reach the output that it aimed at.
std::int64_t aim_at_doubt(const ir::Kernel& kernel, const sf::Dim3& grid,
                          std::span<ir::RawArgument> arguments, const Ranges& ranges,
                          std::span<const ProofTally> proof,
                          const sf::Cancellation* cancellation = nullptr);

}  // namespace sfjit::domains
