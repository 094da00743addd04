// The iteration space of a contraction: the axes of its results, and then those that it sums over.
#pragma once

#include <unordered_map>

#include "loops/walk.hpp"

namespace sfjit::passes::contractions {

using loops::Expr;

inline constexpr int most_axes = 8;
/// A bit for each axis.
using AxisSet = unsigned;
/// An index, or a size, along each axis.
using Point = std::array<int, most_axes>;

constexpr AxisSet only(int axis) { return 1U << axis; }
constexpr bool contains(AxisSet set, int axis) { return (set & only(axis)) != 0; }
constexpr int cdiv(int count, int size) { return (count + size - 1) / size; }

struct Axis {
  Expr index;
  int extent;
  /// Only these indices are live, and at least one is. A summed axis begins at 0.
  Expr begin, end;
  int granule = 1;  // which `end` is a multiple of

  bool is_fixed() const { return begin->is(0) && end->is(extent); }
};

class Space {
 public:
  /// The outputs come first, in the order in which they are stored, outermost first.
  Space(loops::Graph& graph, std::vector<Axis> axes, int outputs);

  int rank() const { return static_cast<int>(axes_.size()); }
  int outputs() const { return outputs_; }
  const Axis& operator[](int axis) const { return axes_[axis]; }
  AxisSet all() const { return only(rank()) - 1; }
  AxisSet output_axes() const { return only(outputs_) - 1; }
  AxisSet summed_axes() const { return all() & ~output_axes(); }
  std::int64_t points(AxisSet set) const;
  bool is_fixed(AxisSet set) const;
  /// How many outputs of a block are stored in one run: along the last axis, and on over those that
  /// the block spans.
  int adjacent_outputs(const Point& block) const;
  /// With every output live.
  Space whole() const;

  /// The axes along which a value changes.
  AxisSet axes_of(Expr value) const;
  /// The axis whose index a node is, or -1.
  int axis_of(Expr node) const;
  /// A rewriter that gives each index a value. Null leaves one as it is.
  loops::Rewriter at(std::span<const Expr> indices) const;

  /// Loads, into `out`, what the terms read that is the same at every point.
  void pin_uniform_reads(loops::Function& function, std::span<loops::Contraction::Sum> sums,
                         loops::Block& out) const;

  /// The coefficient of each index, in each of the largest affine parts of some values.
  using Slopes = std::vector<std::array<Expr, most_axes>>;
  Slopes slopes_in(std::span<const Expr> values) const;
  /// The r for which those values depend on two axes only through `r * outer + inner`.
  std::optional<std::int64_t> ratio(const Slopes& slopes, int outer, int inner) const;
  /// How far apart the neighbours along an axis lie in memory, as far as an offset shows it.
  Wide distance_along(Expr offset, int axis) const;

 private:
  loops::Graph* graph_;
  std::vector<Axis> axes_;
  int outputs_;
  mutable std::unordered_map<Expr, AxisSet> known_;
};

}  // namespace sfjit::passes::contractions
