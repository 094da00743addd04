// What is prepared of an operand that no program changes, such as a filter's weights, serves a
// whole launch.
#pragma once

#include "passes/contractions/space.hpp"

namespace sfjit::passes::dots {

/// That an operand is the same each time that its contraction runs. It is false or known at launch.
loops::Expr is_lasting(loops::Function& function, const contractions::Space& space,
                       loops::Expr operand);

/// Appends work that fills a tile, to be done only the first time if `is_lasting` holds.
void append_once(loops::Function& function, loops::Expr is_lasting, loops::MemoryId tile,
                 loops::Block work, loops::Block& out);

}  // namespace sfjit::passes::dots
