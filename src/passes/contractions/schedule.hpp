// Chooses how a contraction runs, by adding up what each candidate would cost on the target.
#pragma once

#include "passes/contractions/layout.hpp"

namespace sfjit::passes::contractions {

/// Where the inner loop gets an operand from.
struct Supply {
  bool is_staged = false;
  /// Whether its vectors are made ahead, and stored in the order of their use.
  bool is_packed = false;

  const Source& source(const Operand& operand) const {
    return is_staged || !operand.in_place ? operand.staged : *operand.in_place;
  }
};

struct Schedule {
  Layout layout;
  std::vector<Supply> supplies;  // by operand
  double cost = std::numeric_limits<double>::max();
};

/// An operand that has to be staged may take this many elements.
inline constexpr std::int64_t most_staged = 1 << 16;

Schedule choose_schedule(const loops::Function& function, const Problem& problem);

/// The lanes in which a sum is added up, where 32 bits are enough for those that `may_overflow`.
loops::Element accumulator_element(const Sum& sum);

/// Whether it pays to look for an operand's peak, so as to prove that sums fit 32 bits.
bool is_worth_measuring(const Problem& problem, const Operand& operand);

/// The accumulators that fit in registers beside the operands.
int most_accumulators(const loops::Target& target);

}  // namespace sfjit::passes::contractions
