// The range of a sum whose weights are known while compiling. It is far narrower than its terms
// alone would show, and so keeps its tile, and all that is computed from it, in 32-bit lanes.
#pragma once

#include "loops/function.hpp"

namespace sfjit::passes::contractions {

/// For a contraction with one sum, over lanes of that shape. It is within `range`.
Interval known_range(loops::Function& function, const loops::Contraction& contraction,
                     const ir::Shape& shape, const Interval& range);

}  // namespace sfjit::passes::contractions
