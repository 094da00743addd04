#include "analysis/effects.hpp"

#include "analysis/live_box.hpp"
#include "loops/reduction.hpp"
#include "loops/walk.hpp"

namespace sfjit::analysis {
namespace {

using namespace loops;

Expr mask_of(const Statement& statement) {
  if (const Count* count = statement.as<Count>()) return count->mask;
  const Access* const access = access_of(statement);
  return access ? access->mask : nullptr;
}

bool implies(Expr mask, Expr condition) {
  return std::ranges::binary_search(conjuncts(mask), condition, ById());
}

bool is_idle_without(Graph& graph, const Nest& nest, Expr condition) {
  const std::optional<LaneLimits> limits = solve_for_lane(graph, condition);
  // The values of a lane that fails the condition. Its masked loads give their `other`.
  Rewriter failing(graph, by_lane);
  failing.replace(condition, graph.truth(false));
  bool is_idle = true;
  for_each_statement(nest.body, [&](const Statement& statement) {
    if (!is_idle || !mask_of(statement)) return;
    const bool is_masked = implies(mask_of(statement), condition);
    if (const Load* load = statement.as<Load>()) {
      if (is_masked) failing.replace(load->result, failing(load->other));
    } else if (const Reduce* reduce = statement.as<Reduce>()) {
      is_idle = limits && limits->is_rectangular() &&
                (reduce->offset->varies & by_axis(limits->axis())) == 0 &&
                failing(reduce->value)->is(identity_of(*reduce));
    } else {
      const Count* const count = statement.as<Count>();
      is_idle = is_masked || (count && limits && failing(count->amount)->is(0));
    }
  });
  return is_idle;
}

}  // namespace

std::vector<Expr> conditions_of_effects(Graph& graph, const Nest& nest) {
  constexpr std::size_t most_tried = 32;
  std::set<Expr, ById> candidates;
  for (const Statement& statement : std::views::reverse(nest.body)) {
    const auto add = [&](const Statement& each) {
      if (!mask_of(each) || candidates.size() >= most_tried) return;
      for (const Expr condition : conjuncts(mask_of(each))) {
        const bool is_known_before = (condition->varies & (by_trip | by_data)) == 0;
        if (is_known_before || &each == &statement) candidates.insert(condition);
      }
    };
    add(statement);
    for (const Block* inner : blocks_of(statement)) for_each_statement(*inner, add);
  }
  std::vector<Expr> found;
  std::ranges::copy_if(candidates, std::back_inserter(found),
                       [&](Expr each) { return is_idle_without(graph, nest, each); });
  return found;
}

}  // namespace sfjit::analysis
