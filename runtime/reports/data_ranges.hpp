#pragma once

#include "domains/prover.hpp"
#include "runtime/launch/resolved_launch.hpp"

namespace sfjit::runtime {

/// In codes or ints. A bad one is refused by its name.
domains::Span checked_range(const std::string& name, ElementType type, const sf::DataRange& range);

/// The ranges of a proof, by parameter.
domains::Ranges checked_ranges(const ResolvedLaunch& launch, const sf::DataRanges& named);
/// For an input whose range is in reals, each of which is a code times `step`.
domains::Span checked_range(const std::string& name, ElementType type, double step,
                            const sf::DataRange& range);

}  // namespace sfjit::runtime
