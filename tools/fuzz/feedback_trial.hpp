#pragma once

#include "tools/fuzz/random.hpp"
#include "tools/fuzz/trial.hpp"

namespace sfjit::fuzz {

/// Proves a random recursive filter, and holds that to runs on its worst-case inputs: the prover's
/// own, and those of an impulse response that is measured. Gives the first breach, or nothing.
std::string try_feedback(Random& random, const Tamper& tamper, ProofCoverage& coverage);

}  // namespace sfjit::fuzz
