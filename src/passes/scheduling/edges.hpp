// Removes what an index does at an edge, from the part of its range that meets none: its masks,
// clamps, wraps and mirrorings. Each op is simplified only where the condition that decides it has
// been made to hold.
#pragma once

#include "loops/walk.hpp"

namespace sfjit::passes {

class EdgeRemover {
 public:
  EdgeRemover(const EdgeRemover&) = delete;
  EdgeRemover& operator=(const EdgeRemover&) = delete;
  virtual ~EdgeRemover() = default;

 protected:
  using Expr = loops::Expr;

  explicit EdgeRemover(loops::Graph& graph);

  /// Takes as true those parts of a mask that can be made so. It comes before any rewriting.
  void open(Expr mask);
  loops::Rewriter& inside() { return inside_; }

  /// Whether a value is computed from the indices in question, and from no data that they read.
  virtual bool is_index(Expr value) const = 0;
  /// Narrows the interior to where all of some conditions hold, unless that leaves nothing of it.
  virtual bool require(std::initializer_list<Expr> conditions) = 0;
  virtual Expr at_middle(Expr value) = 0;

  loops::Graph& graph_;

 private:
  Expr simplify(Expr node, const std::array<Expr, 3>& operands);
  Expr unwrapped(Expr node, Expr index, Expr by);
  int merit(Expr arm) const;

  loops::Rewriter inside_;
};

}  // namespace sfjit::passes
