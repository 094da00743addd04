#include "test/planted/unsound_graphs.hpp"

#include <algorithm>
#include <array>

namespace test {
namespace {

using sfjit::domains::LinearGraph;
using sfjit::domains::Rule;

bool is_source(const Rule& rule) { return rule.first == 0 && rule.second == 0; }

template <void (*change)(Rule&)>
void in_each_rule(LinearGraph& graph) {
  std::ranges::for_each(graph.rules, change);
}

void drop_floors(Rule& rule) {
  if (!is_source(rule) && rule.low == -1 && rule.high == 0) rule.low = 0;
}

void centre_floors(Rule& rule) {
  if (!is_source(rule) && rule.low == -1 && rule.high == 0)
    rule = {rule.first, rule.second, -0.5, 0.5};
}

void drop_nearest(Rule& rule) {
  if (rule.low == -0.5) rule.low = rule.high = 0;
}

void truncate_downward(Rule& rule) {
  if (!is_source(rule) && rule.low == -1 && rule.high == 1) rule.high = 0;
}

void drop_constants(Rule& rule) {
  if (rule.is_constant) rule.low = rule.high = 0;
}

void shrink_inputs(Rule& rule) {
  if (is_source(rule)) rule.high *= 0.97;
}

void damp(Rule& rule) {
  if (!is_source(rule) && !rule.is_constant && rule.low < 0) rule.first *= 0.995;
}

void forget_calls(LinearGraph& graph) {
  for (LinearGraph::Entry& entry : graph.nodes) {
    if (graph.rules[entry.rule].is_delay) entry.x = sfjit::domains::zero_node;
  }
}

void forget_gaps(LinearGraph& graph) { graph.gaps.clear(); }

}  // namespace

std::span<const UnsoundGraph> unsound_graphs() {
  static constexpr auto all = std::to_array<UnsoundGraph>({
      {"shift-is-exact", in_each_rule<drop_floors>},
      {"shift-rounds-to-nearest", in_each_rule<centre_floors>},
      {"narrow-is-exact", in_each_rule<drop_nearest>},
      {"product-rounds-down", in_each_rule<truncate_downward>},
      {"constant-is-lost", in_each_rule<drop_constants>},
      {"input-is-3%-smaller", in_each_rule<shrink_inputs>},
      {"poles-move-inward", in_each_rule<damp>},
      {"each-call-is-the-first", forget_calls},
      {"no-trip-was-dropped", forget_gaps},
  });
  return all;
}

}  // namespace test
