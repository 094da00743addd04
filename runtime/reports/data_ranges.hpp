#pragma once

#include "domains/prover.hpp"
#include "runtime/launch/resolved_launch.hpp"

namespace sfjit::runtime {

/// The ranges of a proof, by parameter and in codes or ints. A bad one is refused by its name.
domains::Ranges checked_ranges(const ResolvedLaunch& launch, const sf::DataRanges& named);

}  // namespace sfjit::runtime
