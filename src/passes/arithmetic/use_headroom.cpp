// Runs a loop in 16-bit lanes for as long as its data are small enough, as pixels are. A second
// loop takes any trips that are left.
//
// Safe because each trip of the first loop tests its sources before it has any effect. The loads
// that move ahead of the test pass no store that may alias them.
#include "analysis/headroom.hpp"
#include "passes/arithmetic/speculation.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using analysis::Headroom;

/// The results of the loads that cannot be made at the start of a trip.
std::unordered_set<Expr> late_loads(const Function& function, const Loop& loop) {
  std::unordered_set<Expr> late;
  std::set<MemoryId> stored;
  for (const Statement& statement : loop.body) {
    if (const Store* store = statement.as<Store>()) stored.insert(store->memory);
    const Load* const load = statement.as<Load>();
    if (!load) continue;
    const auto aliases = [&](MemoryId memory) { return function.may_alias(memory, load->memory); };
    const auto is_late = [&](Expr node) { return late.contains(node); };
    if (std::ranges::any_of(stored, aliases) ||
        std::ranges::any_of(nodes_under(uses_of(statement), by_data), is_late))
      late.insert(load->result);
  }
  return late;
}

/// The greatest magnitude that a source may have, with these weights.
Expr limit_of(Graph& graph, std::int64_t bound, std::span<const Expr> weights) {
  if (weights.empty()) return graph.constant(bound);
  Expr peak = graph.constant(1);
  for (const Expr weight : weights) {
    const Expr size =
        graph.make(Op::abs, weight->is_vector() ? graph.convert(weight, Element::i64) : weight);
    peak = graph.max(peak, weight->is_vector() ? graph.make(Op::reduce_max, size) : size);
  }
  return graph.make(Op::shr_by, graph.constant(bound),
                    graph.make(Op::bit_length, graph.sub(peak, 1)));
}

Expr is_beyond(Graph& graph, const Headroom& headroom) {
  std::map<Expr, std::map<int, std::vector<Expr>>, ById> groups;  // by limit, and by lanes
  for (const auto& [variable, weights] : headroom.sources) {
    groups[limit_of(graph, headroom.bound, weights)][variable->type.lanes].push_back(
        variable->is_vector() ? graph.convert(variable, Element::i16) : variable);
  }
  Expr any = graph.truth(false);
  for (const auto& [limit, by_lanes] : groups) {
    for (const std::vector<Expr>& sources : std::views::values(by_lanes))
      any = graph.either(any, any_beyond(graph, sources, limit));
  }
  return any;
}

bool is_plain(const Statement& statement) {
  return statement.as<Load>() || statement.as<Store>() || statement.as<Count>();
}

bool may_gain(const Loop& loop) {
  const auto stores_vector = [](const Statement& each) {
    return each.as<Store>() && each.as<Store>()->value->is_vector();
  };
  return (loop.kind == Loop::Kind::trips || loop.kind == Loop::Kind::lanes) && !loop.is_at_edge &&
         std::ranges::all_of(loop.body, is_plain) &&
         std::ranges::any_of(loop.body, stores_vector) &&
         (loop.index->range + Interval::of(loop.step)).within({});
}

void speculate(Function& function, Loop loop, Block& out) {
  Graph& graph = function.graph;
  const std::unordered_set<Expr> late = late_loads(function, loop);
  const std::optional<Headroom> headroom = analysis::headroom_of(graph, loop, late);
  if (!headroom) return void(out.emplace_back(std::move(loop)));

  Loop rest = loop;
  Block loads, others;
  for (Statement& statement : std::exchange(loop.body, {})) {
    const Load* const load = statement.as<Load>();
    (load && !late.contains(load->result) ? loads : others).push_back(std::move(statement));
  }
  Rewriter within = headroom->assuming(graph);
  within(others);
  for (Carry& carry : loop.carries) carry.next = within(carry.next);
  loop.body = std::move(loads);
  const std::ptrdiff_t position = std::ssize(loop.body);
  append(loop.body, std::move(others));
  add_break(graph, loop, position, is_beyond(graph, *headroom));

  Loop first = std::move(*clone(function, {std::move(loop)})[0].as<Loop>());
  rest.begin = first.carries.back().result;
  for (std::size_t at = 0; at < rest.carries.size(); ++at)
    rest.carries[at].initial = first.carries[at].result;
  function.notes.insert({ir::no_value, Path::headroom});
  out.emplace_back(std::move(first));
  out.emplace_back(std::move(rest));
}

}  // namespace

void use_headroom(Function& function) {
  if (function.version == Version::checked) return;
  expand_each<Loop>(function.body, [&](Loop loop, Block& out) {
    if (may_gain(loop)) return speculate(function, std::move(loop), out);
    out.emplace_back(std::move(loop));
  });
}

}  // namespace sfjit::passes
