// Kernels whose programs are too small to fill a vector, on grids long enough to run them in
// groups.
#pragma once

#include "tools/fuzz/draft.hpp"

namespace sfjit::fuzz {

/// Writes the whole kernel: a short filter, or for a scalar tile a recurrence. It keeps within an
/// idiom's reach.
void generate_small_program(Draft& draft);

}  // namespace sfjit::fuzz
