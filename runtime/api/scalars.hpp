// Arithmetic outside a kernel: a kernel of a few ops, traced and interpreted on the spot.
#pragma once

#include <span>
#include <variant>

#include "trace/builder.hpp"

namespace sfjit::runtime {

struct ScalarOperand {
  trace::Term term;
  bool is_sf16 = false;  // unlike a literal, whose type is that of its place
};

using ScalarResult = std::variant<bool, std::int64_t, sf::Scalar>;

/// By the rules and the policy that a kernel would follow.
ScalarResult compute_on_scalars(const Place& place, std::span<const ScalarOperand> operands,
                                const trace::Formula& formula);

}  // namespace sfjit::runtime
