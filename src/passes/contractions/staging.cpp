// Safe because each element that is copied belongs to a live point, whose access has been checked:
// two axes share a coordinate only where their sums leave no gaps, or the gaps lie between live
// elements of a plain read.
#include "passes/contractions/staging.hpp"

#include "analysis/affine.hpp"
#include "loops/reads.hpp"

namespace sfjit::passes::contractions {

using namespace loops;

Staging::Staging(Function& function, const Space& space, Expr operand, const StagingOrder& order)
    : function_(&function), space_(&space), operand_(operand) {
  for (int axis = 0; axis < space.rank(); ++axis) {
    if (!contains(space.axes_of(operand), axis)) continue;
    coordinates_.push_back({.unit = axis, .size = space[axis].extent, .axes = only(axis)});
    coordinates_.back().coefficients[axis] = 1;
  }
  for (const Space::Slopes slopes = space.slopes_in({&operand, 1});
       !order.repeats && merge_two(slopes);) {
  }

  const std::vector<Expr> reads = reads_under({&operand, 1});
  const auto distance = [&](const Coordinate& coordinate) {
    Wide least = INT64_MAX;
    for (const Expr read : reads)
      least = std::min(least, space.distance_along(read->inputs[0], coordinate.unit));
    return least;
  };
  const auto inwardness = [&](const Coordinate& coordinate) {
    const auto holds = [&](int axis) { return contains(coordinate.axes, axis); };
    return std::find_if(order.innermost.rbegin(), order.innermost.rend(), holds).base() -
           order.innermost.begin();
  };
  std::ranges::sort(coordinates_, {}, [&](const Coordinate& each) {
    return std::tuple(inwardness(each), -distance(each), each.unit);
  });
  if (!reads.empty() && !coordinates_.empty()) distance_ = distance(coordinates_.back());

  Graph& graph = function.graph;
  Expr position = graph.constant(0);
  for (const Coordinate& coordinate : std::views::reverse(coordinates_)) {
    position = graph.sub(position, coordinate.low * size_);
    for (int axis = 0; axis < space.rank(); ++axis)
      position =
          graph.add(position, graph.mul(space[axis].index, coordinate.coefficients[axis] * size_));
    size_ *= coordinate.size;
  }
  tile_ = function.new_tile(size_, operand->range.hull(Interval::of(0)));
  read_ = make_read(function, tile_, position);
}

std::int64_t Staging::size_for(const Point& extents) const {
  std::int64_t size = 1;
  for (const Coordinate& coordinate : coordinates_) {
    std::int64_t own = 1;
    for (int axis = 0; axis < space_->rank(); ++axis)
      own += std::abs(coordinate.coefficients[axis]) * (extents[axis] - 1);
    size *= own;
  }
  return size;
}

bool Staging::is_plain_read() const {
  const Expr read = without_canonicalizing(operand_);
  if (read->op != Op::read || !read->inputs[1]->is(1)) return false;
  const auto changes = [&](Expr node) { return space_->axes_of(node) != 0; };
  return std::ranges::all_of(
      analysis::decompose(function_->graph, read->inputs[0], changes).terms,
      [&](const analysis::Affine::Term& term) {
        return space_->axis_of(term.atom) >= 0 &&
               term.coefficient->range.within(Interval::up_to(Wide{1} << 40));
      });
}

bool Staging::merge_two(const Space::Slopes& slopes) {
  for (Coordinate& inner : coordinates_) {
    for (auto outer = coordinates_.begin(); outer != coordinates_.end(); ++outer) {
      const auto ratio =
          &*outer == &inner ? std::nullopt : space_->ratio(slopes, outer->unit, inner.unit);
      const bool may_shrink = !space_->is_fixed(inner.axes) && !is_plain_read();
      if (!ratio || std::abs(*ratio) > (may_shrink ? 1 : inner.size)) continue;
      for (int axis = 0; axis < most_axes; ++axis)
        inner.coefficients[axis] += *ratio * outer->coefficients[axis];
      inner.low += *ratio * (outer->low + (*ratio < 0 ? outer->size - 1 : 0));
      inner.size += std::abs(*ratio) * (outer->size - 1);
      inner.axes |= outer->axes;
      coordinates_.erase(outer);
      return true;
    }
  }
  return false;
}

std::pair<Expr, Expr> Staging::live_part(const Coordinate& coordinate) const {
  Graph& graph = function_->graph;
  Expr first = graph.constant(-coordinate.low), last = first;
  for (int axis = 0; axis < space_->rank(); ++axis) {
    const std::int64_t coefficient = coordinate.coefficients[axis];
    std::array ends{(*space_)[axis].begin, graph.sub((*space_)[axis].end, 1)};
    if (coefficient < 0) std::swap(ends[0], ends[1]);
    first = graph.add(first, graph.mul(ends[0], coefficient));
    last = graph.add(last, graph.mul(ends[1], coefficient));
  }
  return {graph.bounded(first, {0, coordinate.size - 1}),
          graph.bounded(graph.add(last, 1), {1, coordinate.size})};
}

void Staging::for_each_element(const std::function<Statement(Expr, Expr)>& use, Block& out) const {
  Graph& graph = function_->graph;
  const Expr zero = graph.constant(0), one = graph.constant(1);
  ir::Axes sizes{1, 1, 1};
  std::array begin{zero, zero, zero}, end{one, one, one};
  std::vector<Expr> indices(most_axes, zero);
  Expr position = zero;
  Block* block = &out;
  int axis = limits::rank - static_cast<int>(coordinates_.size());
  for (const Coordinate& coordinate : coordinates_) {
    const auto [first, stop] = live_part(coordinate);
    Expr index = nullptr;
    if (axis < 0) {
      index = graph.new_index({0, coordinate.size - 1});
      block = &block->emplace_back(Loop{Loop::Kind::lanes, index, first, stop}).as<Loop>()->body;
    } else {
      index = graph.lane(axis, sizes[axis] = coordinate.size);
      begin[axis] = first;
      end[axis] = stop;
    }
    indices[coordinate.unit] = graph.add(index, coordinate.low);
    position = graph.add(graph.mul(position, coordinate.size), index);
    ++axis;
  }
  append_nest(*function_, ir::Shape(sizes), {use(position, space_->at(indices)(operand_))}, *block);
  if (Nest* nest = block->back().as<Nest>()) {
    nest->begin = begin;
    nest->end = end;
  }
}

void Staging::fill(Block& out) const {
  Graph& graph = function_->graph;
  Expr is_partial = graph.truth(false);
  for (const Coordinate& coordinate : coordinates_) {
    const auto [first, stop] = live_part(coordinate);
    is_partial =
        graph.either(is_partial, graph.make(Op::ne, graph.sub(stop, first), coordinate.size));
  }
  if (!is_partial->is(0))
    out.emplace_back(If{is_partial, {function_->fill(tile_, {size_}, graph.constant(0))}});
  copy(out);
}

void Staging::copy(Block& out) const {
  for_each_element(
      [&](Expr position, Expr value) { return function_->store(tile_, position, value); }, out);
}

Expr Staging::peak(bool is_filled, Block& out) const {
  Graph& graph = function_->graph;
  const Expr zero = graph.constant(0);
  const MemoryId result = function_->new_tile(1, {0, operand_->range.magnitude()});
  const auto reduce = [&](Expr, Expr value) -> Statement {
    const Store store = function_->store(result, zero, graph.make(Op::abs, value));
    return size_ == 1 ? Statement(store) : Reduce{store, Op::max};
  };
  if (is_filled) {
    const Expr position = function_->position({size_});
    append_nest(*function_, {size_}, {reduce(position, make_read(*function_, tile_, position))},
                out);
  } else {
    for_each_element(reduce, out);
  }
  return pin_reads(*function_, make_read(*function_, result, zero), out);
}

}  // namespace sfjit::passes::contractions
