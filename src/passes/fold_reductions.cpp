// Turns a reduction over a short axis, such as a window's taps, into a loop within a nest of the
// result's shape. It can then fuse with the nests that use the result.
//
// Safe because the nest stores nothing else, and the sum, least and greatest of ints do not depend
// on order.
#include "analysis/progression.hpp"
#include "loops/reduction.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr std::int64_t longest_axis = 64, fewest_results = 16;

std::optional<int> reduced_axis(Function& function, const Nest& nest) {
  unsigned reduced = 0;
  for_each<Reduce>(nest.body, [&](const Reduce& reduce) {
    reduced = function.position(nest.shape)->varies & ~reduce.offset->varies;
  });
  return std::has_single_bit(reduced) ? std::optional(std::countr_zero(reduced)) : std::nullopt;
}

/// Whether vectors run well along the last axis that is kept.
bool gains(Function& function, const Nest& nest, int reduced) {
  const int kept = reduced == 2 ? 1 : 2;
  const ir::Axes& sizes = nest.shape.padded();
  if (sizes[reduced] > longest_axis || sizes[kept] < fewest_results) return false;
  const std::int64_t longest_stride =
      sizes[reduced] <= analysis::longest_short_stride ? sizes[reduced] : 1;
  const analysis::Varying varying(nest.body, function.lanes(nest.shape)[kept]);
  return std::ranges::all_of(nest.body, [&](const Statement& statement) {
    const Load* const load = statement.as<Load>();
    if (!load) return statement.as<Reduce>() || statement.as<Count>();
    using Kind = analysis::Progression::Kind;
    const analysis::Progression steps =
        analysis::progression(function.graph, load->offset, varying);
    return steps.kind != Kind::affine ||
           std::abs(steps.short_stride().value_or(INT32_MAX)) <= longest_stride;
  });
}

void fold(Function& function, Nest& nest, int reduced) {
  Graph& graph = function.graph;
  const std::array<Expr, 3> lanes = function.lanes(nest.shape);
  ir::Axes sizes = nest.shape.padded();
  const Expr trips = graph.constant(sizes[reduced]);
  Loop loop{Loop::Kind::lanes, graph.new_index(lanes[reduced]->range), graph.constant(0), trips};
  Rewriter rename(graph, by_lane);
  rename.replace(lanes[reduced], loop.index);
  for (int axis = reduced; axis > 0; --axis) {
    sizes[axis] = sizes[axis - 1];
    rename.replace(lanes[axis - 1], graph.lane(axis, sizes[axis]));
  }
  sizes[0] = 1;
  rename(nest.body);

  Block stores;
  for (Statement& statement : nest.body) {
    const Reduce* const reduce = statement.as<Reduce>();
    if (!reduce) {
      loop.body.push_back(std::move(statement));
      continue;
    }
    function.note(reduce->origin, Path::axis_reduction);
    loop.carries.push_back(carry_for(graph, *reduce, trips->range, by_lane));
    stores.emplace_back(function.store(reduce->memory, reduce->offset, loop.carries.back().result));
  }
  nest = {ir::Shape(sizes), {std::move(loop)}};
  append(nest.body, std::move(stores));
}

}  // namespace

void fold_reductions(Function& function) {
  for_each<Nest>(function.body, [&](Nest& nest) {
    const std::optional<int> axis = reduced_axis(function, nest);
    if (axis && gains(function, nest, *axis)) fold(function, nest, *axis);
  });
}

}  // namespace sfjit::passes
