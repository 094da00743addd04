// Contractions, for a processor whose multiply-adds leave their sum in scalar registers. It runs in
// order and has little memory, so what counts is the instructions and the scratch.
#pragma once

#include "passes/contractions/space.hpp"

namespace sfjit::passes::dots {

using contractions::Axis;
using loops::Expr;

/// The extent of a summed axis that may be this long or longer.
inline constexpr int longest_axis = 1 << 20;

/// It has at least one term for each output.
struct Task {
  std::vector<Axis> axes;  // as in a Space, but any number of them
  int outputs;
  std::vector<loops::Contraction::Sum> sums;
  loops::Block epilogue;  // in the outputs' indices and the sums' results
  bool repeats;           // whether a launch may run it more than once
};

void generate(loops::Function& function, Task task, loops::Block& out);

}  // namespace sfjit::passes::dots
