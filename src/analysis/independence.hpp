// Whether the programs of one launch may run in any order, and so on several threads.
#pragma once

#include <string>

#include "ir/execution.hpp"

namespace sfjit::analysis {

struct Independence {
  /// Why they may not, or empty if it is proved that no program faults and that none touches
  /// what another writes.
  std::string obstacle;
  /// At most this many lane ops and macs, over the whole launch.
  double work = 0;
};

/// Takes time and memory in proportion to the kernel, whatever the grid.
Independence prove_independence(const ir::Kernel& kernel, const ir::Invocation& invocation);

}  // namespace sfjit::analysis
