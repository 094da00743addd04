// Rewrites divisions: processors have none for vectors, and none that rounds down.
//
// With a divisor that is positive, floor(a / d) is ~(~a / d) for a negative a, and the compiler
// turns an unsigned division by a constant into a multiplication. Through doubles, (a + 1/2) / d
// has the same floor as a / d and lies at least 1 / 2d from any integer, which the rounding of a
// reciprocal and a product cannot cross while |a| < 2^49. What is left goes to a helper.
//
// An index is a scalar plus steps that are the same in every vector. Each is divided alone, and the
// quotient is one more where their remainders, which have the divisor's sign, add up to it.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr Interval exact_in_doubles = Interval::up_to(Wide{1} << 49);

Expr sign_mask(Graph& graph, Expr a) { return graph.make(Op::shr, a, 63); }

Expr by_constant(Graph& graph, Expr a, Expr divisor) {
  const Expr sign = sign_mask(graph, a);
  const Expr folded =
      graph.bounded(graph.make(Op::bit_xor, a, sign), {0, std::max(a->range.high, ~a->range.low)});
  return graph.make(Op::bit_xor, graph.make(Op::unsigned_quotient, folded, divisor), sign);
}

Expr through_doubles(Graph& graph, Expr a, Expr divisor) {
  const Type reals = a->type.with(Element::f64);
  const Expr one = graph.constant(1, reals), flip = sign_mask(graph, divisor);
  const Expr top =
      graph.bounded(graph.sub(graph.make(Op::bit_xor, a, flip), flip), a->range.hull(-a->range));
  const Expr bottom = graph.make(Op::abs, graph.convert(divisor, Element::f64));
  const Expr centred =
      graph.add(graph.convert(top, Element::f64), graph.make(Op::real_div, one, 2));
  const Expr ratio = graph.mul(centred, graph.make(Op::real_div, one, bottom));
  const Expr truncated = graph.convert(ratio, std::max(Element::i32, element_for(top->range)));
  return graph.add(graph.convert(truncated, Element::i64), sign_mask(graph, top));
}

Expr without_zero(Graph& graph, Expr divisor) {
  if (const Expr scalar = divisor->is_vector() ? uniform_value(graph, divisor) : nullptr)
    return graph.splat(without_zero(graph, scalar), divisor->type);
  return graph.select(graph.equals(divisor, 0), graph.constant(1, divisor->type), divisor);
}

class Divider {
 public:
  explicit Divider(Function& function) : function_(function), graph_(function.graph) {}

  Expr rewrite(Expr node, const std::array<Expr, 3>& operands) {
    if (node->op != Op::floordiv && node->op != Op::mod) return nullptr;
    if (!node->is_vector()) return divide_scalar(node->op, operands[0], operands[1]);
    const Expr a = operands[0], divisor = without_zero(graph_, operands[1]);
    const Path path = divides_ramp(a, divisor) ? Path::index_division : path_for(a, divisor);
    function_.note(node->origin, path);
    if (path == Path::lane_division) return nullptr;
    const Result result =
        path == Path::index_division ? divide_ramp(a, divisor) : divide(a, divisor);
    return graph_.bounded(node->op == Op::mod ? result.remainder : result.quotient, node->range);
  }

 private:
  struct Result {
    Expr quotient, remainder;
  };

  Path path_for(Expr a, Expr divisor) const {
    if (divisor->constant() > 0 && a->range.hull(divisor->range).within(range_of(Element::i32)))
      return Path::constant_division;
    return function_.target.has(floats) && a->range.within(exact_in_doubles) ? Path::real_division
                                                                             : Path::lane_division;
  }

  Result divide(Expr a, Expr divisor) {
    const bool is_constant = path_for(a, divisor) == Path::constant_division;
    const Expr estimate = (is_constant ? by_constant : through_doubles)(graph_, a, divisor);
    const Expr whole = graph_.bounded(estimate, quotient(a->range, divisor->range));
    const Expr rest = graph_.sub(a, graph_.mul(whole, divisor));
    return {whole, graph_.bounded(rest, remainder(a->range, divisor->range))};
  }

  Expr divide_scalar(Op op, Expr a, Expr divisor) {
    const Expr general = graph_.make(op, a, divisor);
    if (general->op != op || divisor->constant() <= 0) return general;
    const Expr whole = by_constant(graph_, a, divisor);
    return graph_.bounded(op == Op::mod ? graph_.sub(a, graph_.mul(whole, divisor)) : whole,
                          general->range);
  }

  Expr steps_of(Expr ramp) {
    const Expr stride = ramp->inputs[1];
    return graph_.ramp(graph_.constant(0), stride, ramp->type,
                       stride->range * Interval{0, ramp->type.lanes - 1});
  }

  bool divides_ramp(Expr a, Expr divisor) {
    return function_.target.has(floats) && a->op == Op::ramp && !a->inputs[0]->constant() &&
           a->range.within(Interval::up_to(Wide{1} << 62)) && uniform_value(graph_, divisor) &&
           divisor->range.within(exact_in_doubles) && steps_of(a)->range.within(exact_in_doubles) &&
           element_for(a->range) != Element::i16;
  }

  Result divide_ramp(Expr a, Expr divisor) {
    const Expr base = a->inputs[0], by = uniform_value(graph_, divisor);
    const Result steps = divide(steps_of(a), divisor);
    const Expr whole = divide_scalar(Op::floordiv, base, by);
    const Expr rest =
        graph_.bounded(graph_.sub(base, graph_.mul(whole, by)), remainder(a->range, by->range));
    const Expr lack = graph_.splat(graph_.sub(by, rest), a->type);
    const Expr room = graph_.splat(graph_.make(Op::abs, graph_.sub(by, rest)), a->type);
    const Expr carries = graph_.le(graph_.bounded(room, absolute(by->range).hull(Interval::of(0))),
                                   graph_.make(Op::abs, steps.remainder));
    const Expr ahead = graph_.select(carries, graph_.add(steps.quotient, 1), steps.quotient);
    const Expr reduced = graph_.sub(steps.remainder, lack);
    return {graph_.add(graph_.splat(whole, a->type), ahead),
            graph_.select(carries, reduced, graph_.add(reduced, divisor))};
  }

  Function& function_;
  Graph& graph_;
};

}  // namespace

void lower_divisions(Function& function) {
  Divider divider(function);
  Rewriter(function.graph, Rewriter::everywhere,
           std::bind_front(&Divider::rewrite, &divider))(function.body);
}

}  // namespace sfjit::passes
