// In a recurrence on scalars, clamps and counts a saturation behind a branch. That takes the clamp
// out of the chain from one trip to the next, and costs little while a signal does not clip at
// random.
//
// Safe because each branch gives what the op or the count did.
#include "loops/walk.hpp"
#include "passes/passes.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

// Branches are slow to compile.
constexpr int heaviest_recurrence = 200;

bool is_scalar_recurrence(const Loop& loop) {
  const auto is_scalar = [](const Statement& statement) {
    return is_flat(statement) && std::ranges::none_of(uses_of(statement), &Node::is_vector);
  };
  const auto is_vector = [](const Carry& carry) { return carry.variable->is_vector(); };
  return !loop.carries.empty() && std::ranges::none_of(loop.carries, is_vector) &&
         std::ranges::all_of(loop.body, is_scalar) && weight_of(loop.body) <= heaviest_recurrence;
}

void predict(Graph& graph, Loop& loop) {
  Rewriter rewrite(graph, by_data, [&](Expr node, const std::array<Expr, 3>& operands) -> Expr {
    const auto& [value, limit, unused] = operands;
    const bool is_floor = node->op == Op::max && limit->is(-sf::max_code);
    const bool is_ceiling = node->op == Op::min && limit->is(sf::max_code);
    if (node->is_vector() || (!is_floor && !is_ceiling)) return nullptr;
    const Expr is_beyond = is_floor ? graph.lt(value, limit) : graph.lt(limit, value);
    return graph.bounded(graph.make(Op::select_rarely, is_beyond, limit, value), node->range);
  });
  rewrite(loop.body);
  for (Carry& carry : loop.carries) carry.next = rewrite(carry.next);
  for (Statement& statement : loop.body) {
    const Count* const count = statement.as<Count>();
    if (!count || count->event != ir::saturated) continue;
    const Count once{count->event, graph.truth(true), count->mask, count->weight};
    statement = If{count->amount, {once}, {}, /*is_rare=*/true};
  }
}

}  // namespace

void predict_clamps(Function& function) {
  for_each<Loop>(function.body, [&](Loop& loop) {
    if (is_scalar_recurrence(loop)) predict(function.graph, loop);
  });
}

}  // namespace sfjit::passes
