// The shapes that real kernels have and random statements seldom hit: filters, exact products,
// interleaved channels, edges, recurrences, and terms that cancel.
#pragma once

#include "tools/fuzz/draft.hpp"

namespace sfjit::fuzz {

/// An idiom reaches at most this many elements for each lane of the grid, and then this many more.
inline constexpr std::int64_t idiom_reach = 8, idiom_margin = 640;

/// Adds one, and keeps its result in scope.
void generate_idiom(Draft& draft, bool is_predicated);

}  // namespace sfjit::fuzz
