#include "passes/vectors/accumulator.hpp"

#include "passes/vectors/choose_lanes.hpp"

namespace sfjit::passes {

using namespace loops;

Accumulator::Accumulator(Function& function, const Carry& carry, int lanes, Wide vectors)
    : graph_(function.graph), carry_(carry), range_(carry.variable->range) {
  const Target& target = function.target;
  const Expr term = carry.operand;
  if (carry.op == Op::add && target.has(scalar_dots)) {
    factors_ = factors_of(graph_, term);
    factor_element_ = target.narrowest(lanes);
    range_ = element_for(range_) == Element::i64 ? Interval{} : range_of(Element::i32);
    value = carry.initial;
    return;
  }
  if (carry.op == Op::add) {
    const Interval two_terms = term->range + term->range;
    const std::array factors = factors_of(graph_, term);
    factor_element_ = element_for(factors[0]->range.hull(factors[1]->range));
    const bool has_wide_products =
        factor_element_ == Element::i32 && element_for(term->range) == Element::i64;
    const bool fits_pairs = factor_element_ == Element::i16 ? element_for(two_terms) <= Element::i32
                                                            : has_wide_products;
    if (fits_pairs && target.has(pair_dots)) factors_ = factors;
    range_ = (factors_[0] ? two_terms : term->range) * Interval{0, vectors};
  }
  type_ = {std::max(element_for(range_), target.narrowest(lanes)), lanes};
  if (factors_[0]) type_ = {std::max(type_.element, Element::i32), lanes / 2};
  value = graph_.splat(carry.initial, type_);
}

void Accumulator::accumulate(VectorBody& body) {
  Expr term = body.vector(factors_[0] ? factors_[0] : carry_.operand);
  term = graph_.select(body.live(), term, graph_.splat(carry_.initial, term->type));
  if (factors_[0]) {
    const Expr a = graph_.convert(term, factor_element_),
               b = graph_.convert(body.vector(factors_[1]), factor_element_);
    if (!value->is_vector()) {
      value = graph_.make(range_ == Interval{} ? Op::dot_add : Op::narrow_dot_add, value, a, b);
      return;
    }
    term = graph_.convert(graph_.make(Op::pair_dot, a, b), Element::i64);
  }
  const Expr after = graph_.make(carry_.op, graph_.convert(value, Element::i64), term);
  value = graph_.convert(graph_.bounded(after, range_), type_.element);
}

Expr Accumulator::total() const {
  if (!value->is_vector()) return graph_.bounded(value, carry_.result->range);
  const Op across = carry_.op == Op::add   ? Op::reduce_add
                    : carry_.op == Op::min ? Op::reduce_min
                                           : Op::reduce_max;
  const Element element = std::max(type_.element, element_for(carry_.result->range));
  return graph_.bounded(graph_.make(across, graph_.convert(value, element)), carry_.result->range);
}

}  // namespace sfjit::passes
