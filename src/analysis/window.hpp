// Offsets that stay close together within one vector, such as those of a resampler or of a short
// table. They need no gather: whole vectors are loaded, and each lane picks from those.
#pragma once

#include "analysis/progression.hpp"

namespace sfjit::analysis {

/// Where `condition` holds, a vector's offsets lie among the `size` elements from `first`, which is
/// taken at the index of the vector's first lane.
struct Window {
  Expr first;
  std::int64_t size;
  Expr condition;  // known before the program starts
};

std::optional<Window> window_of(loops::Function& function, Expr offset, const Varying& varying,
                                int lanes);

}  // namespace sfjit::analysis
