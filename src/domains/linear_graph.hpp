// The values of a run that are linear in one another but for their roundings. It is a signal-flow
// graph, with a node for each value that was computed.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace sfjit::domains {

using Node = std::int32_t;
inline constexpr Node zero_node = -1;

/// A node is `first * x + second * y + e`, for any e within `low..high`. That is a rounding error,
/// a constant or an input, and always takes in 0. So all nodes may be 0 at once, and a run from
/// rest is the end of some longer run.
struct Rule {
  double first = 0, second = 0, low = 0, high = 0;
  bool is_constant = false;  // then e is really `low + high`
  bool is_delay = false;     // then the node is x as the previous call left it, or 0 in the first

  auto operator<=>(const Rule&) const = default;
};

struct LinearGraph {
  /// But for a delay's, the operands come earlier.
  struct Entry {
    Node x = zero_node, y = zero_node;
    std::int32_t rule = 0;
  };

  Node add(const Rule& rule, Node x = zero_node, Node y = zero_node) {
    const auto [known, is_new] = numbers.try_emplace(rule, rules.size());
    if (is_new) rules.push_back(rule);
    nodes.push_back({x, y, known->second});
    return size() - 1;
  }

  Node size() const { return static_cast<Node>(nodes.size()); }
  const Rule& rule_of(Node node) const { return rules[nodes[node].rule]; }

  std::vector<Entry> nodes;
  std::vector<Rule> rules;
  std::map<Rule, std::int32_t> numbers;
};

}  // namespace sfjit::domains
