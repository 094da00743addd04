// A bound on a launch's work that takes far less time than the smallest launch.
#pragma once

#include "ir/execution.hpp"
#include "support/interval.hpp"

namespace sfjit::analysis {

class WorkEstimate {
 public:
  /// `kernel` must outlive it.
  explicit WorkEstimate(const ir::Kernel& kernel);

  /// In lane ops and macs. It looks only at the ops that the loops' bounds come from.
  double at_most(const ir::Invocation& invocation) const;

 private:
  /// An op whose range depends on the launch. These hold indices into the ranges.
  struct Step {
    const ir::Op* op;
    std::size_t result;
    std::array<std::size_t, 3> operands;
  };
  struct Loop {
    std::size_t lower, upper, depth;
    double work;  // of one trip
  };

  const ir::Kernel& kernel_;
  std::vector<Interval> fixed_ranges_;
  std::vector<Step> steps_;
  std::vector<Loop> loops_;
  double outside_loops_;
};

}  // namespace sfjit::analysis
