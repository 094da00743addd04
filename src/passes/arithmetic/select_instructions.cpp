// Spells the arithmetic on codes, and the roots of ints, in what the processor has.
//
// Safe because each formula below equals the rule of docs/semantics.md for every pair of codes,
// none of which is -32768. The tests try every code against the edge codes.
#include "loops/walk.hpp"
#include "passes/passes.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr int fraction_bits = 15;

class Selector {
 public:
  explicit Selector(Function& function) : target_(function.target), graph_(function.graph) {}

  Expr select(Expr node, std::array<Expr, 3> operands) {
    // What changes less often comes first, so that the work on it alone leaves the loops.
    auto& [a, b, unused] = operands;
    const bool is_product = node->op == Op::truncating_mul || node->op == Op::mul_underflows;
    if (is_product && uniform_value(graph_, b)) std::swap(a, b);
    const bool is_exact =
        !node->is_vector() || (takes_codes(node->op) && a->type.element != Element::i16);
    const Expr result = is_exact ? in_wide_lanes(node->op, a, b) : on_vectors(node->op, a, b);
    return result ? graph_.bounded(result, node->range) : nullptr;
  }

 private:
  /// On scalars, and in lanes that have room for a product.
  Expr in_wide_lanes(Op op, Expr a, Expr b) {
    const auto clamped = [&](Expr exact) {
      return graph_.clamp(exact, -sf::max_code, sf::max_code);
    };
    const auto leaves_codes = [&](Expr exact) {
      return graph_.make(Op::ne, clamped(exact), exact);
    };
    switch (op) {
      case Op::saturating_add: return clamped(graph_.add(a, b));
      case Op::saturating_sub: return clamped(graph_.sub(a, b));
      case Op::add_saturates: return leaves_codes(graph_.add(a, b));
      case Op::sub_saturates: return leaves_codes(graph_.sub(a, b));
      case Op::truncating_mul: {
        const Expr exact = graph_.mul(a, b),
                   sign = graph_.make(Op::shr, exact, bits(exact->type.element) - 1);
        const Expr towards_zero = graph_.add(exact, graph_.make(Op::bit_and, sign, sf::max_code));
        return graph_.make(Op::shr, towards_zero, fraction_bits);
      }
      case Op::mul_underflows:
        return graph_.both(graph_.equals(in_wide_lanes(Op::truncating_mul, a, b), 0),
                           graph_.make(Op::ne, graph_.mul(a, b), 0));
      default: return nullptr;
    }
  }

  Expr on_vectors(Op op, Expr a, Expr b) {
    const auto clamped = [&](Op how) { return graph_.max(graph_.make(how, a, b), -sf::max_code); };
    switch (op) {
      case Op::saturating_add: return clamped(Op::clamped_add);
      case Op::saturating_sub: return clamped(Op::clamped_sub);
      // The wrapped result equals the clamped one exactly when nothing was clamped.
      case Op::add_saturates:
        return graph_.make(Op::ne, clamped(Op::clamped_add), graph_.add(a, b));
      case Op::sub_saturates:
        return graph_.make(Op::ne, clamped(Op::clamped_sub), graph_.sub(a, b));
      case Op::truncating_mul:
        return target_.has(widening_muls) ? product_from_floor(a, b)
                                          : with_sign(magnitude_of_product(a, b), a, b);
      case Op::mul_underflows: return graph_.make(Op::ne, graph_.bounded(lost(a, b), {0, 1}), 0);
      case Op::code_div: return divide(a, b);
      case Op::code_sqrt: return root(a);
      case Op::int_sqrt: return int_root(a);
      default: return nullptr;
    }
  }

  Expr size(Expr code) { return graph_.make(Op::abs, code); }

  template <class Formula>
  Expr each_lane(Expr vector, Formula formula) {
    const Expr scalar = uniform_value(graph_, vector);
    return scalar ? graph_.splat(formula(scalar), vector->type) : formula(vector);
  }

  /// The high half of 2|a| * |b|. (pmulhrsw would round.)
  Expr magnitude_of_product(Expr a, Expr b) {
    const Expr doubled =
        each_lane(a, [&](Expr code) { return graph_.add(size(code), size(code)); });
    return graph_.bounded(graph_.make(Op::unsigned_high_mul, doubled, size(b)), {0, sf::max_code});
  }

  /// 1 where a * b has bits below those of a code, and otherwise 0.
  Expr is_inexact(Expr a, Expr b) {
    const Expr doubled = each_lane(a, [&](Expr code) { return graph_.add(code, code); });
    return graph_.bounded(graph_.make(Op::unsigned_min, graph_.mul(doubled, b), 1), {0, 1});
  }

  /// The floor is 1 too low where it is negative and inexact.
  Expr product_from_floor(Expr a, Expr b) {
    const Expr floor = graph_.make(Op::doubling_high_mul, a, b);
    if ((a->range * b->range).low >= 0) return floor;
    const Expr negative = graph_.make(Op::shr, floor, fraction_bits);
    return graph_.add(floor, graph_.make(Op::bit_and, negative, is_inexact(a, b)));
  }

  /// 1 where a product underflows, and otherwise 0.
  Expr lost(Expr a, Expr b) {
    if (target_.has(widening_muls))
      return graph_.make(Op::unsigned_clamped_sub, is_inexact(a, b), product_from_floor(a, b));
    const Expr nonzero =
        graph_.min(each_lane(a, [&](Expr code) { return graph_.min(size(code), 1); }), size(b));
    return graph_.make(Op::unsigned_clamped_sub, nonzero, magnitude_of_product(a, b));
  }

  /// With the sign of a * b, where the magnitude is 0 if that is.
  Expr with_sign(Expr magnitude, Expr a, Expr b) {
    if (a->range.low >= 0 && b->range.low >= 0) return magnitude;
    if (b->range.low >= 0) std::swap(a, b);
    if (target_.has(sign_transfers) && magnitude->type.lanes < most_lanes)
      return graph_.make(Op::transfer_sign, magnitude,
                         a->range.low >= 0 ? b : graph_.make(Op::transfer_sign, b, a));
    const Expr signs = a->range.low >= 0 ? b : graph_.make(Op::bit_xor, a, b);
    if (target_.has(masks))
      return graph_.select(graph_.is_negative(signs), graph_.negate(magnitude), magnitude);
    const Expr negative = graph_.make(Op::shr, signs, fraction_bits);
    return graph_.sub(graph_.make(Op::bit_xor, magnitude, negative), negative);
  }

  Expr scaled(Expr code) {
    return graph_.make(Op::shl, graph_.convert(code, Element::i32), fraction_bits);
  }
  Expr real(Expr integer) { return graph_.convert(integer, Element::f32); }

  /// A float quotient or root may round up to the next integer.
  Expr corrected(Expr estimate, Expr times, Expr most) {
    const Expr excess = graph_.sub(most, graph_.mul(estimate, times));
    return graph_.add(estimate, graph_.make(Op::shr, excess, bits(excess->type.element) - 1));
  }

  Expr divide(Expr a, Expr b) {
    const Expr divisor = each_lane(b, [&](Expr code) {
      return graph_.select(graph_.equals(code, 0), graph_.constant(1, code->type), code);
    });
    const Expr top = scaled(size(a)), bottom = graph_.convert(size(divisor), Element::i32);
    const Expr estimate =
        graph_.convert(graph_.make(Op::real_div, real(top), real(bottom)), Element::i32);
    const Expr quotient = graph_.bounded(corrected(estimate, bottom, top), {0, INT32_MAX});
    return with_sign(graph_.convert(graph_.min(quotient, sf::max_code), Element::i16), a, divisor);
  }

  Expr root(Expr a) {
    const Expr square = scaled(graph_.max(a, 0));
    const Expr estimate = graph_.convert(graph_.make(Op::real_sqrt, real(square)), Element::i32);
    return graph_.convert(corrected(estimate, estimate, square), Element::i16);
  }

  /// The root of a real is at most 1 too high, and exact below 2^22 in floats and 2^50 in doubles.
  Expr int_root(Expr a) {
    const bool is_wide = a->type.element == Element::i64;
    const Expr square = graph_.convert(graph_.max(a, 0), is_wide ? Element::i64 : Element::i32);
    const Expr root =
        graph_.make(Op::real_sqrt, graph_.convert(square, is_wide ? Element::f64 : Element::f32));
    const bool is_exact = a->range.high < Wide{1} << (is_wide ? 50 : 22);
    const Expr estimate = graph_.convert(root, is_exact ? Element::i32 : square->type.element);
    return graph_.convert(is_exact ? estimate : corrected(estimate, estimate, square),
                          a->type.element);
  }

  const Target& target_;
  Graph& graph_;
};

/// A stride that is not known takes a multiplication, which can then leave the loops.
Expr split_ramp(Graph& graph, Expr ramp, Expr base, Expr stride) {
  if (stride->constant() || base->is(0)) return nullptr;
  const Expr steps = graph.ramp(graph.constant(0), stride, ramp->type, {});
  return graph.bounded(graph.add(graph.splat(base, ramp->type), steps), ramp->range);
}

/// The compiler finds smull and smlal only if the factors are widened where they are multiplied.
Expr widen_late(Graph& graph, Expr product, Expr a, Expr b) {
  if (!product->is_vector() || product->type.element == Element::i16) return nullptr;
  const Element half = product->type.element == Element::i32 ? Element::i16 : Element::i32;
  // There is no other product of 64-bit lanes, so for those even a narrowing pays.
  const auto is_narrow = [&](Expr factor) {
    return factor->range.within(range_of(half)) &&
           (half == Element::i32 || uniform_value(graph, factor) || factor->op == Op::convert);
  };
  if (!is_narrow(a) || !is_narrow(b)) return nullptr;
  return graph.make(Op::widening_mul, graph.convert(a, half), graph.convert(b, half));
}

}  // namespace

void select_instructions(Function& function) {
  Graph& graph = function.graph;
  Selector selector(function);
  Rewriter(graph, Rewriter::everywhere, [&](Expr node, const std::array<Expr, 3>& operands) {
    if (node->op == Op::ramp) return split_ramp(graph, node, operands[0], operands[1]);
    if (node->op == Op::mul && function.target.has(widening_muls) && function.target.has(shuffles))
      return widen_late(graph, node, operands[0], operands[1]);
    return takes_codes(node->op) || node->op == Op::int_sqrt ? selector.select(node, operands)
                                                             : nullptr;
  })(function.body);

  expand_each<Count>(function.body, [&](Count count, Block& out) {
    const Expr amount = count.amount;
    if (amount->op == Op::ne && amount->is_vector()) {
      const auto& [a, b, unused] = amount->inputs;
      if (b->is(0) && a->type.element == Element::i16 && a->range.within({0, 1})) {
        count.amount = a;
      } else if (b->op == Op::min && b->inputs[0] == a) {
        count.amount = graph.lt(b->inputs[1], a);
      } else if (count.mask->is(1) && !function.target.has(masks) &&
                 !function.target.has(predicates)) {
        // There is no test for inequality, so all lanes count and the equal ones are taken away.
        out.emplace_back(
            Count{count.event, graph.truth(true), graph.truth(true), amount->type.lanes});
        count = {count.event, graph.invert(amount), count.mask, -1};
      }
    }
    out.emplace_back(count);
  });
}

}  // namespace sfjit::passes
