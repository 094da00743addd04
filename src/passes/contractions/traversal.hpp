// The loops of a schedule: over the blocks of the outputs, and over the steps of the summed axes.
#pragma once

#include "passes/contractions/layout.hpp"

namespace sfjit::passes::contractions {

/// Where a block or a step lies.
struct Position {
  std::array<Expr, most_axes> starts{};   // its first index along each axis
  std::array<Expr, most_axes> numbers{};  // how many come before it along each
  /// Of a step's indices, the first `repeated` have been added already, and only the first
  /// `present` exist.
  Expr repeated = nullptr;
  int present = loops::most_lanes;
};

class Traversal {
 public:
  Traversal(loops::Graph& graph, const Space& space, const Layout& layout)
      : graph_(graph), space_(space), layout_(layout) {}

  using VisitBlock = std::function<void(const Position&, loops::Block&)>;
  /// A last block that would pass an axis's end moves back, and overlaps the one before.
  void over_blocks(AxisSet axes, loops::Loop::Kind kind, Position at, loops::Block& out,
                   const VisitBlock& visit) const;

  /// It takes the values that the loops carry, and leaves their next ones.
  using VisitStep = std::function<void(const Position&, std::vector<Expr>&, loops::Block&)>;
  struct Steps {
    VisitStep visit;
    /// The innermost loops are unrolled, as far as that takes no more steps than this.
    int most_unrolled = 1;
    /// If it is not null, `flush` changes what is carried after at most so many steps.
    Expr between_flushes = nullptr;
    std::function<void(std::vector<Expr>&)> flush{};
  };
  void over_steps(AxisSet axes, const Position& at, std::vector<Expr>& carried, const Steps& steps,
                  loops::Block& out) const;

  /// The blocks times the steps along some axes, and which of them a position is.
  std::int64_t count(AxisSet axes) const;
  Expr serial(AxisSet axes, const Position& at) const;

  /// A position that is known while compiling.
  struct Place {
    Point starts{};
    Interval live = {0, loops::most_lanes};  // among the indices of a step
  };
  /// All of them, by serial. The summed axes of the set must be fixed.
  std::vector<Place> places(AxisSet axes) const;

 private:
  /// Steps that are alike.
  struct Run {
    Expr start, trips;
    int stride;
    std::int64_t first_number;
    Expr repeated;
    int present;
  };

  /// A loop that carries some values, around what `body` writes for its index.
  void repeat(Expr begin, Expr end, std::vector<Expr>& carried, loops::Block& out,
              const std::function<void(Expr, loops::Block&)>& body) const;
  std::vector<Run> runs_along(int axis) const;
  std::int64_t count_along(int axis) const;
  /// The summed axes of a set, outermost first.
  std::vector<int> nesting(AxisSet axes) const;

  loops::Graph& graph_;
  const Space& space_;
  const Layout& layout_;
};

}  // namespace sfjit::passes::contractions
