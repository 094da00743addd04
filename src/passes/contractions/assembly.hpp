// How to make vectors whose lanes lie at known distances in memory, from loads and shuffles. The
// cost model adds up the very steps that the generator then writes.
#pragma once

#include "passes/contractions/problem.hpp"

namespace sfjit::passes::contractions {

/// A point of a block for each lane of some vectors, or none where any value will do.
using Lanes = std::vector<std::optional<Point>>;

struct Assembly {
  /// `width` adjacent elements, repeated to fill a vector.
  struct Load {
    int anchor;
    std::int64_t distance;
    int width;

    bool operator==(const Load&) const = default;
  };
  struct Shuffle {
    int a, b;  // earlier steps
    std::array<std::int8_t, loops::most_lanes> pattern;

    bool operator==(const Shuffle&) const = default;
  };
  using Step = std::variant<Load, Shuffle>;

  /// The points whose offsets are computed. Every other is a distance from one of them.
  std::vector<Point> anchors;
  std::vector<Step> steps;
  std::vector<int> vectors;  // the step that gives each
  double cost = 0;
};

/// `spanned` are the axes that the block covers from end to end. Loads stay between the first and
/// the last element that is asked for, unless the stream has a margin.
Assembly assemble(const loops::Function& function, const Stream& stream, const Lanes& points,
                  int lanes, AxisSet spanned);

}  // namespace sfjit::passes::contractions
