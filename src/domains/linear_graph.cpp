#include "domains/linear_graph.hpp"

namespace sfjit::domains {

Node LinearGraph::add(const Rule& rule, Node x, Node y) {
  const auto [known, is_new] = numbers.try_emplace(rule, rules.size());
  if (is_new) rules.push_back(rule);
  nodes.push_back({x, y, known->second});
  return size() - 1;
}

NodeName LinearGraph::name_of(Node node) const {
  NodeName name = node;
  for (const Gap& gap : gaps) name += node >= gap.first ? gap.dropped : 0;
  return name;
}

std::optional<Node> LinearGraph::node_named(NodeName name) const {
  for (const Gap& gap : gaps) {
    if (name < gap.first) break;
    name -= gap.dropped;
    if (name < gap.tail) return std::nullopt;
  }
  return static_cast<Node>(name);
}

std::optional<Node> LinearGraph::node_first_named(NodeName name) const {
  for (const Gap& gap : gaps) {
    if (name < gap.end) break;
    name -= gap.dropped;
    if (name < gap.end) return std::nullopt;
  }
  return static_cast<Node>(name);
}

}  // namespace sfjit::domains
