// Writes the loops over a contraction's outputs: over its chunks, each with the copies that it
// needs, and within those over its blocks.
#pragma once

#include "passes/dots/plan.hpp"

namespace sfjit::passes::dots {

void write(loops::Function& function, Task task, Plan plan, loops::Block& out);

}  // namespace sfjit::passes::dots
