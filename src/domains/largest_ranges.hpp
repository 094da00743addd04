#pragma once

#include "domains/feedback.hpp"

namespace sfjit::domains {

/// For a chain that is not proved: its inputs' ranges, all scaled toward 0 by one factor that is
/// within half a percent of the largest that can be. Nothing if none can.
std::optional<std::vector<Span>> largest_proved_ranges(Chain chain, const ChainProof& failed);

}  // namespace sfjit::domains
