// Runs a nest over its live lanes only. A condition without which a lane has no effect, and that
// limits one index, becomes that index's bounds and is dropped from the masks. The other
// conditions on indices are rewritten as bounds too, which 16-bit lanes can test.
//
// Safe because no other lane can see the values of one that is left out: a nest that fills a tile
// does so unmasked, and so keeps all its lanes.
#include "analysis/effects.hpp"
#include "analysis/live_box.hpp"
#include "loops/reads.hpp"
#include "loops/reduction.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

/// Stores what the reductions of a nest give when none of its lanes is live.
Block with_no_lanes(Function& function, const Nest& nest) {
  Block out;
  for_each<Reduce>(nest.body, [&](const Reduce& reduce) {
    ir::Axes kept = nest.shape.padded();
    for (int axis = 0; axis < limits::rank; ++axis) {
      if ((reduce.offset->varies & by_axis(axis)) == 0) kept[axis] = 1;
    }
    const Expr identity = function.graph.constant(identity_of(reduce));
    append_nest(function, ir::Shape(kept), {function.store(reduce.memory, reduce.offset, identity)},
                out);
  });
  for_each<Nest>(out, [&](Nest& fill) {
    const analysis::LiveBox whole = analysis::live_box(function.graph, {}, fill.shape);
    fill.begin = whole.begin;
    fill.end = whole.end;
  });
  return out;
}

void shrink(Function& function, Nest nest, Block& out) {
  Graph& graph = function.graph;
  std::vector<Expr> implied = analysis::conditions_of_effects(graph, nest);
  analysis::LiveBox box = analysis::live_box(graph, implied, nest.shape);
  for (int axis = 0; axis < limits::rank && nest.begin[axis]; ++axis) {
    box.begin[axis] = graph.max(box.begin[axis], nest.begin[axis]);
    box.end[axis] = graph.min(box.end[axis], nest.end[axis]);
  }
  const Expr runs = box.is_nonempty(graph);
  Block otherwise = runs->is(1) ? Block() : with_no_lanes(function, nest);
  nest.begin = box.begin;
  nest.end = box.end;
  for (const Expr condition : box.rest) {
    if (const auto limits = analysis::solve_for_lane(graph, condition)) {
      nest.begin[limits->axis()] = graph.max(nest.begin[limits->axis()], limits->begin);
      nest.end[limits->axis()] = graph.min(nest.end[limits->axis()], limits->end);
    } else {
      std::erase(implied, condition);
    }
  }

  Rewriter simplify(graph, by_lane, [&](Expr node, const std::array<Expr, 3>&) -> Expr {
    if (std::ranges::binary_search(implied, node, ById())) return graph.truth(true);
    const auto limits = analysis::solve_for_lane(graph, node);
    if (!limits) return nullptr;
    return graph.both(graph.le(limits->begin, limits->lane), graph.lt(limits->lane, limits->end));
  });
  simplify(nest.body);
  for_each_statement(nest.body, [&](Statement& statement) {
    const auto drop_gates = [&](Expr& mask) {
      std::vector<Expr> kept;
      std::ranges::set_difference(conjuncts(mask), implied, std::back_inserter(kept), ById());
      mask = conjunction(graph, kept);
    };
    if (Count* count = statement.as<Count>()) drop_gates(count->mask);
    if (Access* access = access_of(statement)) drop_gates(access->mask);
    if (access_of(statement) && !statement.as<Load>() && !implied.empty())
      function.note(access_of(statement)->origin, Path::live_box);
  });

  // Loads that are the same in every lane leave the nest later, and are safe only if a lane is
  // live.
  if (runs->is(0)) return append(out, std::move(otherwise));
  if (runs->is(1)) return void(out.emplace_back(std::move(nest)));
  out.emplace_back(If{runs, {std::move(nest)}, std::move(otherwise)});
}

}  // namespace

void shrink_nests(Function& function) {
  expand_each<Nest>(function.body,
                    [&](Nest nest, Block& out) { shrink(function, std::move(nest), out); });
}

}  // namespace sfjit::passes
