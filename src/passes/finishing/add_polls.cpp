// Makes every loop that could run for long look for a cancellation. A light loop is cut into
// stretches and polls between those, which also lets it count events in registers through a whole
// stretch.
//
// Safe because the stretches take the same trips in the same order, and a cancelled launch promises
// nothing about how far it got.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

// Work is counted in statements.
constexpr Wide most_between_polls = 1 << 20, helper_work = 1 << 16, stretch_work = most_tallied;
constexpr Wide shortest_stretch = 16;

void cut_into_stretches(Graph& graph, Loop& loop, std::int64_t trips) {
  Loop outer{loop.kind, graph.new_index(loop.index->range), loop.begin, loop.end, trips};
  for (Carry& carry : loop.carries) {
    const auto like = [&](Expr model) { return graph.new_variable(model->type, model->range); };
    const Expr before = like(carry.variable), after = like(carry.variable);
    outer.carries.push_back(
        {before, std::exchange(carry.initial, before), after, std::exchange(carry.result, after)});
  }
  loop.begin = outer.index;
  loop.end = graph.min(graph.add(outer.index, trips), outer.end);
  loop.trip_limit = trips;
  outer.body.emplace_back(std::move(loop));
  loop = std::move(outer);
}

/// Returns the most work that a block does without a poll.
Wide add_to(Graph& graph, Block& block) {
  Wide work = 0;
  for (Statement& statement : block) {
    Wide own = statement.as<Call>() ? helper_work : 1;
    for (Block* inner : blocks_of(statement)) own += add_to(graph, *inner);
    Loop* const loop = statement.as<Loop>();
    if (loop && loop->kind == Loop::Kind::trips && own * loop->most_trips() > most_between_polls) {
      const Wide trips = stretch_work / own;
      if (trips >= shortest_stretch && (loop->index->range + Interval{0, trips}).within({})) {
        cut_into_stretches(graph, *loop, static_cast<std::int64_t>(trips));
        own *= trips;
      }
      loop->body.insert(loop->body.begin(), Poll{});
    } else if (loop) {
      own *= loop->most_trips();
    }
    work += own;
  }
  return work;
}

}  // namespace

void add_polls(Function& function) { add_to(function.graph, function.body); }

}  // namespace sfjit::passes
