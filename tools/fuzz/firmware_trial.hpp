#pragma once

#include "tools/fuzz/trial.hpp"

namespace sfjit::fuzz {

/// Holds a case's library for its core to the interpreter, in each launch that fits the board.
/// Gives the first difference, or nothing.
std::string try_firmware(const Case& tested, const passes::Observer& observer, Coverage& coverage);

}  // namespace sfjit::fuzz
