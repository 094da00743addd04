#pragma once

#include "runtime/pipeline/definition.hpp"

namespace sfjit::pipeline {

/// Each kernel, with all that its steps have in common: scalars, the grid, the sizes of buffers,
/// the bounds of constants and which buffers never overlap. So a kernel is compiled once, however
/// many steps it serves. Its ops keep their numbers.
std::vector<runtime::SharedKernel> specialized_kernels(const Definition& pipeline);

}  // namespace sfjit::pipeline
