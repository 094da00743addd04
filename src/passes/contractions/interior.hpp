// A contraction as it is in a program that meets no edge and has no dead output.
#pragma once

#include "passes/contractions/space.hpp"

namespace sfjit::passes::contractions {

struct Interior {
  Expr condition;
  std::vector<loops::Contraction::Sum> sums;
};

Interior interior_of(loops::Graph& graph, const Space& space,
                     std::vector<loops::Contraction::Sum> sums);

}  // namespace sfjit::passes::contractions
