// The stretch of a loop along an axis in which its masks on indices hold, its clamps on offsets do
// nothing, and its windows are narrow.
#pragma once

#include "analysis/progression.hpp"

namespace sfjit::analysis {

/// What holds from `begin` up to `end`, on every trip of the loops within.
struct Interior {
  Expr begin, end;
  /// Nodes, each with a simpler one that it equals. For a condition, that is `true`.
  std::map<Expr, Expr, loops::ById> simpler;
};

Interior interior(loops::Function& function, const loops::Loop& loop, const Varying& varying,
                  int lanes);

}  // namespace sfjit::analysis
