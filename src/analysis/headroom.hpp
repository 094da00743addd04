// Data often leave most of their 16 bits unused, as pixels do. This finds how small they must be
// for a loop's arithmetic to fit 16-bit lanes, where no range shows that it does.
#pragma once

#include "loops/walk.hpp"

namespace sfjit::analysis {

using loops::Expr;

struct Headroom {
  struct Source {
    Expr variable;
    /// What it is multiplied by that is the same on every trip. The bound is then the product's.
    std::vector<Expr> weights;
  };

  std::int64_t bound;  // on magnitudes; one less than a power of two
  std::vector<Source> sources;
  std::vector<Expr> products;  // of a source and a weight

  /// Rewrites values as they are where every source and product lies within the bound.
  loops::Rewriter assuming(loops::Graph& graph) const;
};

/// For a loop with a flat body. The loads in `late` cannot be sources. Nothing unless the narrower
/// lanes would save much.
std::optional<Headroom> headroom_of(loops::Graph& graph, const loops::Loop& loop,
                                    const std::unordered_set<Expr>& late = {});

}  // namespace sfjit::analysis
