#pragma once

#include "tools/fuzz/sandbox.hpp"

namespace sfjit::fuzz {

/// Shrinks the kernel, the grid and the data of a failing case for as long as it still fails.
Case reduce(Case failing, const Tamper& tamper, Sandbox::Clock::duration patience);

}  // namespace sfjit::fuzz
