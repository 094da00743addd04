// The values of a run that are linear in one another but for their roundings. It is a signal-flow
// graph, with a node for each value that was computed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace sfjit::domains {

using Node = std::int32_t;
inline constexpr Node zero_node = -1;
/// What a node's number would be if none had been dropped.
using NodeName = std::int64_t;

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

  /// Where trips of a loop were dropped, since they repeated those in `first..end`. The nodes from
  /// `tail` on stand for later trips too, whose past is longer than the graph shows. To them, the
  /// nodes in `first..stop`, through which all of that past reaches them, may hold anything.
  struct Gap {
    Node first, stop, tail, end;
    std::int64_t dropped = 0;
  };

  Node add(const Rule& rule, Node x = zero_node, Node y = zero_node);

  NodeName name_of(Node node) const;
  /// The one that stands for it now. Nothing if it lies too far back before a gap.
  std::optional<Node> node_named(NodeName name) const;
  /// The one that had the name when it was added, unless that was dropped.
  std::optional<Node> node_first_named(NodeName name) const;

  Node size() const { return static_cast<Node>(nodes.size()); }
  const Rule& rule_of(Node node) const { return rules[nodes[node].rule]; }

  std::vector<Entry> nodes;
  std::vector<Gap> gaps;
  std::vector<Rule> rules;
  std::map<Rule, std::int32_t> numbers;
};

}  // namespace sfjit::domains
