// What a fused loop uses, and what of it is needed.
#pragma once

#include <vector>

#include "emit/vector/plan.hpp"

namespace sfjit::emit {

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

/// The nodes that lead to an output or raise an event, or `with_liveness` also mask one.
std::vector<bool> needed_nodes(const FusedLoop& loop, bool with_liveness);

/// Drops the nodes that are not needed.
void prune(FusedLoop& loop);

}  // namespace sfjit::emit
