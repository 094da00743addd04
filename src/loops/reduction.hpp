// Reductions, as the loops that they become.
#pragma once

#include "loops/function.hpp"

namespace sfjit::loops {

/// What a reduction gives for no lanes at all.
std::int64_t identity_of(const Reduce& reduce);

/// The carry of a loop that takes one lane on each trip. Its variables vary as `varies` says.
Carry carry_for(Graph& graph, const Reduce& reduce, const Interval& trips, unsigned varies = 0);

}  // namespace sfjit::loops
