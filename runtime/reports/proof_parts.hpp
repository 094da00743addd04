// What the proofs of a launch and of a pipeline share.
#pragma once

#include <map>

#include "domains/exact.hpp"
#include "domains/prover.hpp"
#include "runtime/reports/line_table.hpp"
#include "sfjit/proof.hpp"

namespace sfjit::runtime {

/// With its lines and its verdict.
sf::ProofReport report_on(const ir::Kernel& kernel, std::span<const domains::ProofTally> proof);

/// Runs so many programs, on the launch's own buffers, up to the first hazard. Gives that, with the
/// index of its line.
std::optional<std::pair<sf::Hazard, std::size_t>> first_hazard(const ir::Kernel& kernel,
                                                               const ir::Invocation& launch,
                                                               std::int64_t programs);

/// In values for sf16.
sf::ValueRange value_range_of(const domains::Span& range, ElementType type);

// As text.

/// Its table, and the lines that are in doubt.
std::string proof_findings(const sf::ProofReport& report);
/// As in "saturate on line 6".
std::string what_happened(const sf::ProofReport& report, sf::Hazard hazard, std::size_t line);
/// What follows a verdict that is no proof, where the figures come from feedback.
std::string feedback_advice(const std::map<std::string, sf::ValueRange>& proved_ranges);

}  // namespace sfjit::runtime
