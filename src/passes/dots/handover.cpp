#include "passes/dots/handover.hpp"

#include "loops/walk.hpp"

namespace sfjit::passes::dots {

using namespace loops;

std::vector<Expr> handed_over(const Task& task) {
  std::vector<Expr> uses, values;
  for (const Statement& statement : task.epilogue) {
    if (!is_flat(statement)) return {};
    std::ranges::copy(uses_of(statement), std::back_inserter(uses));
  }
  std::unordered_set<Expr> before, loaded;  // the handover; what comes of the epilogue's own loads
  for (const Expr node : nodes_under(uses, by_data)) {
    const auto takes = [&](const std::unordered_set<Expr>& set) {
      return std::ranges::any_of(node->operands(), [&](Expr each) { return set.contains(each); });
    };
    const bool is_sum = std::ranges::count(task.sums, node, &Contraction::Sum::result) > 0;
    const bool is_wide = element_for(node->range) == Element::i64;
    if (!is_sum && !takes(before)) {
      if (is_wide) return {};
      loaded.insert(node);
    } else if (takes(loaded) || node->is_bool()) {
      return {};
    } else if (is_wide) {
      before.insert(node);
    } else {
      values.push_back(node);
    }
  }
  const bool is_whole = std::ranges::none_of(uses, [&](Expr use) { return before.contains(use); });
  return is_whole && values.size() <= task.sums.size() ? values : std::vector<Expr>();
}

Block hand_over(Function& function, Task& task, std::span<const Expr> values) {
  Graph& graph = function.graph;
  Expr position = graph.constant(0);
  std::int64_t size = 1;
  for (const Axis& axis : std::span(task.axes).first(task.outputs)) {
    position = graph.add(graph.mul(position, axis.extent), axis.index);
    size *= axis.extent;
  }
  Block rest, epilogue = std::exchange(task.epilogue, {});
  Rewriter from_tiles(graph, by_data);
  for (const Expr value : values) {
    const MemoryId tile = function.new_tile(size, value->range);
    task.epilogue.emplace_back(function.store(tile, position, value));
    const Load load{{tile, position, graph.truth(true)},
                    graph.new_variable({}, value->range, by_lane),
                    graph.constant(0)};
    from_tiles.replace(value, load.result);
    rest.emplace_back(load);
  }
  from_tiles(epilogue);
  append(rest, std::move(epilogue));
  return rest;
}

}  // namespace sfjit::passes::dots
