// Holds a proof to real runs: on data within its ranges, none may leave a proved range, or meet a
// hazard that was ruled out.
#pragma once

#include <functional>
#include <string>

#include "domains/exact.hpp"
#include "domains/prover.hpp"
#include "tools/fuzz/case.hpp"

namespace sfjit::fuzz {

/// `domains::prove`, or one with a planted bug.
using Prove = std::function<std::vector<domains::ProofTally>(
    const ir::Kernel&, const ir::Invocation&, const domains::Ranges&)>;

struct ProofCoverage {
  std::uint64_t proofs = 0, proved = 0;
  std::uint64_t runs = 0;  // that the proofs were held to
};

/// How a run leaves what was proved, or nothing. One that is held only up to its first hazard has
/// stopped there.
std::string first_breach(const ir::Kernel& kernel, std::span<const domains::ProofTally> proof,
                         const domains::Exact& run, bool up_to_first_hazard);

/// Gives the first thing that is wrong, or nothing. A launch with no range is passed over.
std::string check_soundness(const ir::Kernel& kernel, const Launch& launch, const Prove& prove,
                            ProofCoverage& coverage);

}  // namespace sfjit::fuzz
