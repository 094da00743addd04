// The sums of networks, filters and images, each spelled at random: host loops, sf.fori_loop,
// reductions and dots, over windows with any stride and any kind of edge.
#pragma once

#include "tools/fuzz/draft.hpp"

namespace sfjit::fuzz {

/// Each buffer of such a kernel has this many elements.
inline constexpr std::int64_t sum_reach = 3000;

/// The extents of the axes to sum over, for a tile of so many outputs.
sf::Shape choose_summed_axes(Random& random, std::int64_t outputs);

/// Adds a sum over the layout's summed axes, and stores it.
void generate_sum(Draft& draft);

/// Gives the operands such magnitudes and signs that sums just fit 32 bits, or just do not.
void move_to_bounds(Random& random, const Layout& layout, Launch& launch);

}  // namespace sfjit::fuzz
