#include "analysis/live_box.hpp"

#include "analysis/affine.hpp"

namespace sfjit::analysis {

using namespace loops;

std::optional<LaneLimits> solve_for_lane(Graph& graph, Expr condition) {
  if (condition->op != Op::lt && condition->op != Op::le && condition->op != Op::eq)
    return std::nullopt;
  if ((condition->varies & by_lane) == 0 || (condition->varies & by_read) != 0) return std::nullopt;

  // The difference of the sides must not wrap. One that is the same in every lane may be clamped
  // to just outside the other's range.
  constexpr Interval no_wrap = Interval::up_to(Wide{1} << 61);
  std::array sides{condition->inputs[0], condition->inputs[1]};
  for (int at = 0; at < 2; ++at) {
    const Interval other = sides[1 - at]->range;
    if (sides[at]->range.within(no_wrap)) continue;
    if ((sides[at]->varies & by_lane) != 0 || !other.within(no_wrap)) return std::nullopt;
    sides[at] = graph.clamp(sides[at], static_cast<std::int64_t>(other.low - 1),
                            static_cast<std::int64_t>(other.high + 1));
  }

  // The condition is `gap >= 0`, or `gap == 0`.
  Affine gap = decompose(
      graph, graph.sub(graph.sub(sides[1], sides[0]), condition->op == Op::lt ? 1 : 0), by_lane);
  const auto is_lane = [](const Affine::Term& term) { return term.atom->op == Op::lane; };
  if (gap.terms.empty() || !std::ranges::all_of(gap.terms, is_lane)) return std::nullopt;
  const auto last = std::ranges::max_element(
      gap.terms, {}, [](const Affine::Term& term) { return term.atom->immediate; });
  const Expr lane = last->atom;
  const std::int64_t slope = last->coefficient->constant().value_or(0);
  if (slope == 0 || !no_wrap.contains(slope)) return std::nullopt;
  gap.terms.erase(last);

  const std::int64_t extent = static_cast<std::int64_t>(lane->range.high) + 1;
  LaneLimits limits{lane, graph.constant(0), graph.constant(extent)};
  const auto keep_nonnegative = [&](Expr start, std::int64_t step) {
    const Expr steps = graph.make(Op::floordiv, start, std::abs(step));
    (step > 0 ? limits.begin : limits.end) =
        graph.clamp(step > 0 ? graph.negate(steps) : graph.add(steps, 1), 0, extent);
  };
  keep_nonnegative(gap.sum(graph), slope);
  if (condition->op == Op::eq) keep_nonnegative(graph.negate(gap.sum(graph)), -slope);
  return limits;
}

Expr LiveBox::is_nonempty(Graph& graph) const {
  Expr all = gate;
  for (int axis = 0; axis < limits::rank; ++axis)
    all = graph.both(all, graph.lt(begin[axis], end[axis]));
  return all;
}

Expr LiveBox::is_whole(Graph& graph, const ir::Shape& shape) const {
  Expr all = gate;
  for (int axis = 0; axis < limits::rank; ++axis)
    all = graph.both(all, graph.equals(size(graph, axis), shape.padded()[axis]));
  return all;
}

View LiveBox::crop(Graph& graph, View view) const {
  for (int axis = 0; axis < limits::rank; ++axis)
    view.offset = graph.add(view.offset, graph.mul(begin[axis], view.strides[axis]));
  return view;
}

LiveBox live_box(Graph& graph, std::span<const Expr> conditions, const ir::Shape& shape) {
  LiveBox box{{}, {}, graph.truth(true), {}};
  for (int axis = 0; axis < limits::rank; ++axis) {
    box.begin[axis] = graph.constant(0);
    box.end[axis] = graph.constant(shape.padded()[axis]);
  }
  for (const Expr condition : conditions) {
    const std::optional<LaneLimits> limits = solve_for_lane(graph, condition);
    if ((condition->varies & (by_lane | by_read)) == 0) {
      box.gate = graph.both(box.gate, condition);
    } else if (limits && limits->is_rectangular()) {
      box.begin[limits->axis()] = graph.max(box.begin[limits->axis()], limits->begin);
      box.end[limits->axis()] = graph.min(box.end[limits->axis()], limits->end);
    } else {
      box.rest.push_back(condition);
    }
  }
  return box;
}

}  // namespace sfjit::analysis
