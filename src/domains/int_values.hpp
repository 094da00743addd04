// What can be told of a kernel's ints before it runs: which are one value, and how one follows from
// another. Relations are tested on samples, so that they hold in any spelling.
#pragma once

#include <array>
#include <vector>

#include "ir/execution.hpp"

namespace sfjit::domains {

/// An int's values in a few trials. Constants and arguments have their own, and whatever is not
/// computed elementwise has arbitrary small ones.
using Samples = std::array<std::int64_t, 6>;

class IntValues {
 public:
  IntValues(const ir::Kernel& kernel, const ir::Invocation& launch);

  /// The first op that computes the same, whatever its shape. Loads from one offset are the same.
  ir::ValueId number(ir::ValueId id) const { return numbers_[id]; }
  ir::ValueId operand(ir::ValueId id, int at) const { return number(kernel_[id].inputs[at]); }
  const Samples& samples(ir::ValueId id) const { return samples_[id]; }
  /// Its value, if that is the same throughout the launch.
  std::optional<std::int64_t> uniform(ir::ValueId id) const {
    return is_uniform_[id] ? std::optional(samples_[id][0]) : std::nullopt;
  }
  /// What a shift multiplies or divides by, or the second operand of any other op. It is 0 in a
  /// trial whose count is out of range.
  Samples factor(ir::ValueId id) const;
  /// Whether nothing varies in it but what does in `source`. If not, a relation between their
  /// samples is chance: no sample is negative, for one.
  bool follows_from(ir::ValueId id, ir::ValueId source) const;

 private:
  /// Whether `holds` for each value with arbitrary samples that this one is computed from.
  template <class Holds>
  bool all_origins(ir::ValueId id, Holds holds) const;
  void sample(ir::ValueId id, const ir::Invocation& launch);

  const ir::Kernel& kernel_;
  std::vector<ir::ValueId> numbers_;
  std::vector<Samples> samples_;
  std::vector<bool> is_uniform_, is_arbitrary_;
};

/// Whether `holds(trial)` in each trial where the divisor is above 1, and there are some.
template <class Holds>
bool in_all_trials(const Samples& divisor, Holds holds) {
  int trials = 0;
  for (std::size_t trial = 0; trial < divisor.size(); ++trial) {
    if (divisor[trial] <= 1) continue;
    if (!holds(trial)) return false;
    ++trials;
  }
  return trials > 1;
}

}  // namespace sfjit::domains
