// Reads a mask as limits on the lanes' indices, where it compares affine values.
#pragma once

#include <optional>

#include "loops/function.hpp"

namespace sfjit::analysis {

using loops::Expr;

/// A condition holds just where `begin <= lane < end`. Both lie within the lane's extent, and may
/// depend on the lanes of earlier axes.
struct LaneLimits {
  Expr lane, begin, end;

  int axis() const { return static_cast<int>(lane->immediate); }
  bool is_rectangular() const { return ((begin->varies | end->varies) & loops::by_lane) == 0; }
};

std::optional<LaneLimits> solve_for_lane(loops::Graph& graph, Expr condition);

/// A mask holds just where `gate` does, the lane is in the box, and all of `rest` hold.
struct LiveBox {
  std::array<Expr, 3> begin, end;
  Expr gate;  // the same in every lane
  std::vector<Expr> rest;

  Expr is_nonempty(loops::Graph& graph) const;
  /// Whether the box is all of the shape, and the gate is open.
  Expr is_whole(loops::Graph& graph, const ir::Shape& shape) const;
  Expr size(loops::Graph& graph, int axis) const { return graph.sub(end[axis], begin[axis]); }
  /// The indices that a live lane may have along an axis, in any program.
  Interval indices(int axis) const { return {begin[axis]->range.low, end[axis]->range.high - 1}; }
  /// The part of a view that lies in the box.
  loops::View crop(loops::Graph& graph, loops::View view) const;
};

LiveBox live_box(loops::Graph& graph, std::span<const Expr> conditions, const ir::Shape& shape);

}  // namespace sfjit::analysis
