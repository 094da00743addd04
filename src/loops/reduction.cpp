#include "loops/reduction.hpp"

namespace sfjit::loops {

std::int64_t identity_of(const Reduce& reduce) {
  if (reduce.op == Op::add) return 0;
  const Interval& each = reduce.value->range;
  return static_cast<std::int64_t>(reduce.op == Op::min ? each.high : each.low);
}

Carry carry_for(Graph& graph, const Reduce& reduce, const Interval& trips, unsigned varies) {
  const Interval total = reduce.op == Op::add ? reduce.value->range * trips : reduce.value->range;
  const std::int64_t identity = identity_of(reduce);
  const Expr variable = graph.new_variable({}, total.hull(Interval::of(identity)), varies);
  return {.variable = variable,
          .initial = graph.constant(identity),
          .next = graph.make(reduce.op, variable, reduce.value),
          .result = graph.new_variable({}, total, varies),
          .op = reduce.op,
          .operand = reduce.value};
}

}  // namespace sfjit::loops
