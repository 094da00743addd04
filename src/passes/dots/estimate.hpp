// The instructions that a plan takes, roughly, apart from those that supply its operands.
#pragma once

#include "passes/dots/plan.hpp"

namespace sfjit::passes::dots {

inline constexpr double each_trip = 3;

class Estimate {
 public:
  Estimate(const loops::Function& function, const contractions::Space& space, const Task& task);

  /// `along` is the axis that a plan has its lanes on, if it has any.
  double blocks_of(const Plan& plan, std::optional<int> along) const;
  /// How often a block takes a register of each operand.
  double steps_of(const Plan& plan) const;
  /// The multiply-adds, loops, spills and epilogues of one block.
  double overhead_of(const Plan& plan, std::ptrdiff_t operands) const;
  /// The share of a block's loads that is left, of an operand that is adjacent along an axis.
  double share_of_loads(const Plan& plan, int axis) const;

  /// How many values each output would hand over. It is 0 if the epilogue cannot run in vectors.
  std::ptrdiff_t handed_over() const { return handed_over_; }
  bool gains_by_handover(const Plan& plan) const {
    return epilogue_cost(plan, /*hands_over=*/true) < epilogue_cost_;
  }

 private:
  /// For each output.
  double epilogue_cost(const Plan& plan, bool hands_over) const;

  const loops::Target& target_;
  const contractions::Space& space_;
  const Task& task_;
  double epilogue_cost_ = 0;  // on scalars
  std::ptrdiff_t handed_over_ = 0;
  int lanes_ = 1;  // that the sums leave room for in a vector
};

}  // namespace sfjit::passes::dots
