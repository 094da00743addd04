// From a block's accumulators to its results, in the order in which they are stored.
#pragma once

#include "passes/contractions/layout.hpp"

namespace sfjit::passes::contractions {

/// Combines the lanes of each output with `op`, and stores it at `first` plus its distance along
/// `strides`.
void store_results(loops::Function& function, const Layout& layout, loops::Op op,
                   std::span<const Expr> accumulators, loops::MemoryId tile, Expr first,
                   const Point& strides, loops::Block& out);

}  // namespace sfjit::passes::contractions
