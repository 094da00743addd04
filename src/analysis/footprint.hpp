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

/// Whether data give an offset, within so short a range that its memory can be expected to have an
/// element for each.
inline bool reaches_whole_table(const loops::Check& access) {
  constexpr Interval short_table{0, 4096};
  return (access.offset->varies & loops::by_read) != 0 && access.offset->range.within(short_table);
}

/// The loops around a statement, outermost first.
using Loops = std::span<const loops::Loop* const>;

/// Over all that varies in the ways of `varies`, which the result then does not.
Footprint footprint(loops::Graph& graph, const loops::Check& access, unsigned varies,
                    Loops around = {});

}  // namespace sfjit::analysis
