// Sums end in scalar registers. What follows them is cheaper in vectors, if it can take them as
// ints of 32 bits from a tile.
#pragma once

#include "passes/dots/dots.hpp"

namespace sfjit::passes::dots {

/// The first values of 32 bits that come of the sums. It gives none unless the rest of the epilogue
/// sees the sums through those alone, and is no wider.
std::vector<Expr> handed_over(const Task& task);

/// Leaves the task to store those values, and gives the rest of its epilogue, which loads them.
loops::Block hand_over(loops::Function& function, Task& task, std::span<const Expr> values);

}  // namespace sfjit::passes::dots
