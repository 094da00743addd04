#pragma once

#include <vector>

#include "ir/ir.hpp"

namespace sfjit::ir {

/// For each op, whether it only computes an index: it depends on no data, and leads to nothing but
/// offsets, masks and the bounds of loops.
std::vector<bool> index_ops(const Kernel& kernel);

}  // namespace sfjit::ir
