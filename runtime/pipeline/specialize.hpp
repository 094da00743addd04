#pragma once

#include "runtime/pipeline/definition.hpp"

namespace sfjit::pipeline {

struct Specialized {
  std::vector<runtime::SharedKernel> kernels;
  std::vector<std::size_t> kernel_of_step{};
};

/// Each kernel, with all that its steps have in common: scalars, the grid, the sizes of buffers,
/// the constants or their bounds, and which buffers never overlap. Its ops keep their numbers.
/// Steps share a kernel unless they differ in a large constant, which is worth packing.
Specialized specialize(const Definition& pipeline);

}  // namespace sfjit::pipeline
