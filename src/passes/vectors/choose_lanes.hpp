#pragma once

#include "analysis/progression.hpp"

namespace sfjit::passes {

/// How many lanes the vectors of a loop along an axis have. With 1 it runs on scalars.
int choose_lanes(loops::Function& function, const loops::Loop& loop,
                 const analysis::Varying& varying);

/// An offset as a scalar, plus what each lane adds to that, which is never negative.
struct Distances {
  loops::Expr base, each;
};
Distances distances_in(loops::Graph& graph, loops::Expr offset, const analysis::Varying& varying);

/// A term of a sum as two factors.
std::array<loops::Expr, 2> factors_of(loops::Graph& graph, loops::Expr term);

}  // namespace sfjit::passes
