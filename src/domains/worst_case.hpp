#pragma once

#include "domains/feedback.hpp"
#include "domains/linear_prover.hpp"

namespace sfjit::domains {

/// For a node of a chain's record, in as few calls as reach all but a trace of its bound.
WorstCase worst_case(const Chain& chain, const BoundedBuffers& buffers, const LinearRecord& record,
                     Node node, bool is_upward);

}  // namespace sfjit::domains
