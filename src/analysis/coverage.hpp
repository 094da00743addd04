// Which elements of a buffer a launch is sure to store to, whatever its data, unless it faults.
#pragma once

#include <vector>

#include "ir/execution.hpp"
#include "support/interval.hpp"

namespace sfjit::analysis {

/// By parameter, some runs of such elements. It may miss any. Only the sizes of the buffers matter,
/// and it takes time in proportion to the kernel, whatever the grid.
std::vector<std::vector<Interval>> certain_stores(const ir::Kernel& kernel,
                                                  const ir::Invocation& invocation);

}  // namespace sfjit::analysis
