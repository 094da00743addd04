// Writes the loops of one contraction, in vectors, with the nest that uses its results inside them.
#pragma once

#include "passes/contractions/schedule.hpp"

namespace sfjit::passes::contractions {

/// The statements of a nest that follow its contraction.
struct Epilogue {
  loops::Block body;
  std::vector<Expr> lanes;    // by output axis
  std::vector<Expr> results;  // by sum
};

void generate(loops::Function& function, const Problem& problem, const Schedule& schedule,
              const Epilogue& epilogue, loops::Block& out);

}  // namespace sfjit::passes::contractions
