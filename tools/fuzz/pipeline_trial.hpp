#pragma once

#include "tools/fuzz/random.hpp"
#include "tools/fuzz/trial.hpp"

namespace sfjit::fuzz {

/// Holds some calls of a random pipeline to its launches on the interpreter: as it was recorded,
/// as it is prepared from its file, and as a library. Gives the first difference, or nothing.
std::string try_pipeline(Random& random, const char* core, Coverage& coverage);

}  // namespace sfjit::fuzz
