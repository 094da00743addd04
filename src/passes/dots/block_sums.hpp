// Writes the loops over a contraction's summed axes, for one block of its outputs.
#pragma once

#include "passes/dots/plan.hpp"

namespace sfjit::passes::dots {

/// Each output is an index along each output axis. Gives the results, by output and then by sum.
std::vector<Expr> write_block_sums(loops::Function& function, const Task& task, const Plan& plan,
                                   std::span<const std::vector<Expr>> outputs, loops::Block& out);

}  // namespace sfjit::passes::dots
