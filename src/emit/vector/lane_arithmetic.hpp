#pragma once

#include <string>
#include <vector>

#include "emit/vector/plan.hpp"

namespace sfjit::emit {

/// An op with no events as a C expression, over vectors of its working width.
std::string lane_arithmetic(const Node::Operation& operation, ir::Scalar result,
                            const std::vector<std::string>& inputs);

}  // namespace sfjit::emit
