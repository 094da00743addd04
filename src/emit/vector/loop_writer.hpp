// Writes one fused loop.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "emit/c_writer.hpp"
#include "emit/vector/plan.hpp"

namespace sfjit::emit {

/// Gives a scalar's C, having first written any definitions that it needs.
using ScalarText = std::function<std::string(const Scalar&)>;

struct LoopShape {
  int lanes;                        // of a vector
  std::vector<std::string> events;  // it adds each to a variable such as `saturated_total32`
  std::vector<Path> paths;
};

LoopShape write_loop(CWriter& out, const FusedLoop& loop, int vector_lanes, const ScalarText& text);

}  // namespace sfjit::emit
