#include "passes/contractions/traversal.hpp"

namespace sfjit::passes::contractions {

using namespace loops;

void Traversal::over_blocks(AxisSet axes, Loop::Kind kind, Position at, Block& out, const VisitBlock& visit) const {
  axes &= space_.output_axes();
  if (axes == 0) return visit(at, out);
  const int axis = std::countr_zero(axes), size = layout_.block[axis];
  const Axis& along = space_[axis];
  if (size == along.extent) {
    at.starts[axis] = at.numbers[axis] = graph_.constant(0);
    return over_blocks(axes & ~only(axis), kind, at, out, visit);
  }
  Loop loop{kind, graph_.new_index({0, count_along(axis) - 1}),
            graph_.make(Op::floordiv, along.begin, size),
            graph_.make(Op::floordiv, graph_.add(along.end, size - 1), size)};
  at.numbers[axis] = loop.index;
  at.starts[axis] = graph_.min(graph_.mul(loop.index, size), along.extent - size);
  over_blocks(axes & ~only(axis), kind, at, loop.body, visit);
  out.emplace_back(std::move(loop));
}

std::vector<Traversal::Run> Traversal::runs_along(int axis) const {
  const Axis& along = space_[axis];
  const int step = axis == layout_.summed ? layout_.step() : 1, whole = along.extent / step;
  const Expr zero = graph_.constant(0), one = graph_.constant(1),
             left = graph_.make(Op::mod, along.end, step);
  std::vector<Run> runs{{zero, graph_.make(Op::floordiv, along.end, step), step, 0, 0, step}};
  if (!along.is_fixed()) {
    runs.push_back({graph_.sub(along.end, left), left, 1, whole, 0, 1});
  } else if (whole == 0) {
    runs.push_back({zero, one, 1, 0, 0, along.extent});
  } else if (const int rest = along.extent % step; rest > 0) {
    // The last step moves back, so that its loads need no care.
    runs.push_back({graph_.constant(along.extent - step), one, 1, whole, step - rest, step});
  }
  std::erase_if(runs, [](const Run& run) { return run.trips->is(0); });
  return runs;
}

std::int64_t Traversal::count_along(int axis) const {
  const Axis& along = space_[axis];
  if (axis < space_.outputs()) return cdiv(along.extent, layout_.block[axis]);
  const int step = axis == layout_.summed ? layout_.step() : 1;
  return along.is_fixed() ? cdiv(along.extent, step) : along.extent / step + step - 1;
}

std::vector<int> Traversal::nesting(AxisSet axes) const {
  std::vector<int> order;
  for (int axis = space_.outputs(); axis < space_.rank(); ++axis) {
    if (contains(axes, axis) && axis != layout_.summed) order.push_back(axis);
  }
  if (contains(axes, layout_.summed)) order.push_back(layout_.summed);
  return order;
}

void Traversal::over_steps(AxisSet axes, const Position& at, std::vector<Expr>& carried,
                           int most_unrolled, Block& out, const VisitStep& visit) const {
  axes &= space_.summed_axes();
  if (axes == 0) return visit(at, carried, out);
  const int axis = nesting(axes).front();
  const bool unrolls = space_.is_fixed(axes) && count(axes) <= most_unrolled;
  for (const Run& run : runs_along(axis)) {
    const auto take = [&](Expr trip, Block& block) {
      Position next = at;
      next.starts[axis] = graph_.add(run.start, graph_.mul(trip, run.stride));
      next.numbers[axis] = graph_.add(trip, run.first_number);
      if (axis == layout_.summed) std::tie(next.repeated, next.present) = std::pair(run.repeated, run.present);
      over_steps(axes & ~only(axis), next, carried, most_unrolled, block, visit);
    };
    if (unrolls || run.trips->is(1)) {
      for (std::int64_t trip = 0; trip < run.trips->immediate; ++trip) take(graph_.constant(trip), out);
      continue;
    }
    Loop loop{Loop::Kind::steps, graph_.new_index({0, run.trips->range.high - 1}), graph_.constant(0), run.trips};
    for (Expr& value : carried) {
      const auto variable = [type = value->type, this] { return graph_.new_variable(type, {}); };
      const Expr own = variable();
      loop.carries.push_back({own, std::exchange(value, own), nullptr, variable()});
    }
    take(loop.index, loop.body);
    for (std::size_t each = 0; each < carried.size(); ++each)
      loop.carries[each].next = std::exchange(carried[each], loop.carries[each].result);
    out.emplace_back(std::move(loop));
  }
}

std::int64_t Traversal::count(AxisSet axes) const {
  std::int64_t total = 1;
  for (int axis = 0; axis < space_.rank(); ++axis) total *= contains(axes, axis) ? count_along(axis) : 1;
  return total;
}

Expr Traversal::serial(AxisSet axes, const Position& at) const {
  Expr number = graph_.constant(0);
  const auto add = [&](int axis) {
    number = graph_.add(graph_.mul(number, count_along(axis)), at.numbers[axis]);
  };
  for (int axis = 0; axis < space_.outputs(); ++axis) {
    if (contains(axes, axis)) add(axis);
  }
  std::ranges::for_each(nesting(axes), add);
  return number;
}

}  // namespace sfjit::passes::contractions
