// Kernels like the inner loops of codecs: small data, fixed patterns, and state in shared memory.
#pragma once

#include "tools/fuzz/draft.hpp"

namespace sfjit::fuzz {

/// For a tile of one axis, whose size is a multiple of 16.
void generate_codec(Draft& draft);

/// Fills the launch's memory with data at a power of two, and a few beyond it.
void move_to_headroom(Random& random, Launch& launch);

}  // namespace sfjit::fuzz
