#include "passes/arithmetic/speculation.hpp"

namespace sfjit::passes {

using namespace loops;

Expr any_beyond(Graph& graph, std::span<const Expr> values, Expr limit) {
  // The magnitude of a type's least value wraps, and so has its top bit set.
  const Type type = values[0]->type;
  Expr all_bits = graph.constant(0, type);
  for (const Expr value : values)
    all_bits = graph.make(Op::bit_or, all_bits, graph.make(Op::abs, value));
  const Expr spare = type.lanes > 1 ? graph.splat(graph.invert(limit), type) : graph.invert(limit);
  const Expr is_set = graph.make(Op::ne, graph.make(Op::bit_and, all_bits, spare), 0);
  return type.lanes > 1 ? graph.make(Op::any, is_set) : is_set;
}

void add_break(Graph& graph, Loop& first, std::ptrdiff_t position, Expr is_beyond) {
  const Expr next = graph.add(first.index, first.step);
  const Interval trips = first.begin->range.hull(next->range);
  const Carry& next_trip = first.carries.emplace_back(graph.new_variable({}, trips), first.begin,
                                                      next, graph.new_variable({}, trips));
  // add_polls may cut the loop into stretches, each of which must then end at once.
  if (first.kind == Loop::Kind::trips)
    is_beyond = graph.either(is_beyond, graph.make(Op::ne, next_trip.variable, first.index));
  first.body.emplace(first.body.begin() + position, Break{is_beyond});
}

}  // namespace sfjit::passes
