#include "passes/contractions/traversal.hpp"

namespace sfjit::passes::contractions {

using namespace loops;

void Traversal::over_blocks(AxisSet axes, Loop::Kind kind, Position at, Block& out,
                            const VisitBlock& visit) const {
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
  const Expr zero = graph_.constant(0), one = graph_.constant(1), size = graph_.constant(step),
             left = along.granule % step == 0 ? zero : graph_.make(Op::mod, along.end, step);
  std::vector<Run> runs{{zero, graph_.make(Op::floordiv, along.end, step), step, 0, zero, step}};
  // A last step that is not whole moves back, so that its loads need no care.
  const Expr has_whole = graph_.le(size, along.end);
  const Run moved_back{graph_.max(graph_.sub(along.end, step), 0),
                       graph_.select(has_whole, graph_.min(left, 1), zero),
                       1,
                       whole,
                       graph_.sub(size, left),
                       step};
  if (along.is_fixed()) {
    runs.push_back(whole > 0 ? moved_back : Run{zero, one, 1, 0, zero, along.extent});
  } else if (step == 2) {
    runs.push_back({graph_.sub(along.end, left), left, 1, whole, zero, 1});
  } else {
    runs.insert(runs.end(),
                {moved_back, {zero, graph_.select(has_whole, zero, left), 1, 0, zero, 1}});
  }
  std::erase_if(runs, [](const Run& run) { return run.trips->is(0); });
  return runs;
}

std::int64_t Traversal::count_along(int axis) const {
  if (axis < space_.outputs()) return cdiv(space_[axis].extent, layout_.block[axis]);
  Wide count = 1;
  for (const Run& run : runs_along(axis))
    count = std::max(count, run.first_number + run.trips->range.high);
  return static_cast<std::int64_t>(count);
}

std::vector<int> Traversal::nesting(AxisSet axes) const {
  std::vector<int> order;
  for (int axis = space_.outputs(); axis < space_.rank(); ++axis) {
    if (contains(axes, axis) && axis != layout_.summed) order.push_back(axis);
  }
  if (contains(axes, layout_.summed)) order.push_back(layout_.summed);
  return order;
}

void Traversal::repeat(Expr begin, Expr end, std::vector<Expr>& carried, Block& out,
                       const std::function<void(Expr, Block&)>& body) const {
  Loop loop{Loop::Kind::steps, graph_.new_index({0, end->range.high - 1}), begin, end};
  for (Expr& value : carried) {
    const auto variable = [type = value->type, this] { return graph_.new_variable(type, {}); };
    const Expr own = variable();
    loop.carries.push_back({own, std::exchange(value, own), nullptr, variable()});
  }
  body(loop.index, loop.body);
  for (std::size_t each = 0; each < carried.size(); ++each)
    loop.carries[each].next = std::exchange(carried[each], loop.carries[each].result);
  out.emplace_back(std::move(loop));
}

void Traversal::over_steps(AxisSet axes, const Position& at, std::vector<Expr>& carried,
                           const Steps& steps, Block& out) const {
  axes &= space_.summed_axes();
  if (axes == 0) return steps.visit(at, carried, out);
  const int axis = nesting(axes).front();
  const bool unrolls = space_.is_fixed(axes) && count(axes) <= steps.most_unrolled,
             flushes = steps.between_flushes && axes == only(axis);
  const Expr zero = graph_.constant(0);
  for (const Run& run : runs_along(axis)) {
    const auto take = [&](Expr trip, Block& block) {
      Position next = at;
      next.starts[axis] = graph_.add(run.start, graph_.mul(trip, run.stride));
      next.numbers[axis] = graph_.add(trip, run.first_number);
      if (axis == layout_.summed)
        std::tie(next.repeated, next.present) = std::pair(run.repeated, run.present);
      over_steps(axes & ~only(axis), next, carried, steps, block);
    };
    if (unrolls || run.trips->is(1)) {
      for (std::int64_t trip = 0; trip < run.trips->immediate; ++trip) {
        take(graph_.constant(trip), out);
        if (flushes) steps.flush(carried);
      }
    } else if (flushes) {
      const Expr each = steps.between_flushes;
      const Expr rounds = graph_.negate(graph_.make(Op::floordiv, graph_.negate(run.trips), each));
      repeat(zero, rounds, carried, out, [&](Expr round, Block& block) {
        const Expr first = graph_.mul(round, each);
        repeat(first, graph_.min(graph_.add(first, each), run.trips), carried, block, take);
        steps.flush(carried);
      });
    } else {
      repeat(zero, run.trips, carried, out, take);
    }
  }
}

std::int64_t Traversal::count(AxisSet axes) const {
  std::int64_t total = 1;
  for (int axis = 0; axis < space_.rank(); ++axis)
    total *= contains(axes, axis) ? count_along(axis) : 1;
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

std::vector<Traversal::Place> Traversal::places(AxisSet axes) const {
  std::vector<Place> all(1);
  const auto nest = [&](int axis, std::span<const std::pair<int, Interval>> positions) {
    std::vector<Place> inner;
    for (Place place : all) {
      for (const auto& [start, live] : positions) {
        place.starts[axis] = start;
        if (axis == layout_.summed) place.live = live;
        inner.push_back(place);
      }
    }
    all = std::move(inner);
  };
  for (int axis = 0; axis < space_.outputs(); ++axis) {
    if (!contains(axes, axis)) continue;
    const int size = layout_.block[axis], extent = space_[axis].extent;
    std::vector<std::pair<int, Interval>> blocks;
    for (int start = 0; start < extent; start += size)
      blocks.emplace_back(std::min(start, extent - size), Interval());
    nest(axis, blocks);
  }
  for (const int axis : nesting(axes)) {
    std::vector<std::pair<int, Interval>> steps;
    for (const Run& run : runs_along(axis)) {
      for (int trip = 0; trip < run.trips->immediate; ++trip)
        steps.emplace_back(run.start->immediate + trip * run.stride,
                           Interval{run.repeated->immediate, run.present - 1});
    }
    nest(axis, steps);
  }
  return all;
}

}  // namespace sfjit::passes::contractions
