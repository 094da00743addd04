// Interval arithmetic at run time: the least and the greatest offset of an access, as nodes.
#pragma once

#include <map>

#include "loops/function.hpp"

namespace sfjit::analysis {

using loops::Expr;

struct Span {
  Expr low, high;  // both included
};

struct Footprint {
  Span offsets;
  Expr is_reached;  // false if no lane is live
  Expr is_valid;    // false if computing the span wrapped
  /// Whether live lanes can be expected to reach both ends, so that a span that leaves the buffer
  /// nearly always means a fault. This is for choosing between designs, and proves nothing.
  bool is_tight;

  /// A condition that rules out a fault.
  Expr fits(loops::Graph& graph, Expr size) const;
};

/// The loops around a statement, outermost first.
using Loops = std::span<const loops::Loop* const>;

/// Over all that varies in the ways of `varies`, which the result then does not.
Footprint footprint(loops::Graph& graph, const loops::Check& access, unsigned varies,
                    Loops around = {});

}  // namespace sfjit::analysis
