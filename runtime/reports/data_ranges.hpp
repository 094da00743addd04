#pragma once

#include "domains/prover.hpp"
#include "runtime/launch/resolved_launch.hpp"

namespace sfjit::runtime {

/// In codes or ints. A bad one is refused by its name.
domains::Span checked_range(const std::string& name, ElementType type, const sf::DataRange& range);

/// The ranges of a proof, by parameter.
domains::Ranges checked_ranges(const ResolvedLaunch& launch, const sf::DataRanges& named);

}  // namespace sfjit::runtime
