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

/// Visits each Affine or View that a loop reads or writes.
template <class Visit>
void for_each_operand(const FusedLoop& loop, Visit visit) {
  for (const Node& node : loop.nodes) {
    if (const auto* affine = std::get_if<Affine>(&node.source))
      visit(affine->base, affine->strides);
    if (const auto* view = std::get_if<View>(&node.source)) visit(view->pointer, view->strides);
  }
  for (const FusedLoop::Output& output : loop.outputs) visit(output.to.pointer, output.to.strides);
}

/// Drops the nodes that lead to no output and raise no event.
void prune(FusedLoop& loop);

struct LoopShape {
  int lanes;                        // of a vector
  std::vector<std::string> events;  // it adds each to a variable such as `saturated_total32`
  std::vector<Path> paths;
};

LoopShape write_loop(CWriter& out, const FusedLoop& loop, int vector_lanes, const ScalarText& text);

}  // namespace sfjit::emit
