#include "emit/vector/loop_nodes.hpp"

namespace sfjit::emit {
namespace {

using Operation = Node::Operation;

template <class AnyNode, class Visit>
void for_each_input(AnyNode& node, bool with_liveness, Visit visit) {
  auto* operation = std::get_if<Operation>(&node.source);
  if (!operation) return;
  for (auto& input : operation->inputs) {
    if (input >= 0) visit(input);
  }
  if (with_liveness && operation->live >= 0) visit(operation->live);
}

}  // namespace

std::vector<bool> needed_nodes(const FusedLoop& loop, bool with_liveness) {
  std::vector<bool> needed(loop.nodes.size());
  for (const FusedLoop::Output& output : loop.outputs) needed[output.node] = true;
  for (std::size_t index = loop.nodes.size(); index-- > 0;) {
    const auto* operation = std::get_if<Operation>(&loop.nodes[index].source);
    if (operation && operation->events != 0) needed[index] = true;
    if (needed[index])
      for_each_input(loop.nodes[index], with_liveness, [&](int input) { needed[input] = true; });
  }
  return needed;
}

void prune(FusedLoop& loop) {
  const std::vector<bool> needed = needed_nodes(loop, /*with_liveness=*/true);
  std::vector<Node> kept;
  std::vector<int> renumbered(loop.nodes.size());
  for (std::size_t index = 0; index < loop.nodes.size(); ++index) {
    if (!needed[index]) continue;
    for_each_input(loop.nodes[index], true, [&](int& input) { input = renumbered[input]; });
    renumbered[index] = static_cast<int>(kept.size());
    kept.push_back(loop.nodes[index]);
  }
  for (FusedLoop::Output& output : loop.outputs) output.node = renumbered[output.node];
  loop.nodes = std::move(kept);
}

}  // namespace sfjit::emit
