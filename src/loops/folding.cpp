#include "loops/folding.hpp"

#include <bit>

#include "sfjit/number.hpp"
#include "support/wrapping.hpp"

namespace sfjit::loops {
namespace {

constexpr Interval any_code = Interval::up_to(sf::max_code);
constexpr Wide one = sf::max_code + 1;  // as a code

Interval clamped(const Interval& a) {
  return minimum(maximum(a, Interval::of(any_code.low)), Interval::of(any_code.high));
}

Interval answer(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

Interval leaves_codes(const Interval& a) {
  return answer(a.meet(any_code).empty(), a.within(any_code));
}

Expr fold_sum(Graph& graph, const Node& node) {
  const auto& [a, b, unused] = node.inputs;
  if (b->is(0)) return a;
  if (node.op == Op::sub) {
    if (a == b) return graph.constant(0, node.type);
    if (b->constant()) return graph.add(a, wrapping_sub(0, b->immediate));
    if (a->op == Op::add && a->inputs[0] == b) return a->inputs[1];
    if (a->op == Op::add && a->inputs[1] == b) return a->inputs[0];
    return nullptr;
  }
  if (b->constant() && a->op == Op::add && a->inputs[1]->constant())
    return graph.add(a->inputs[0], wrapping_add(a->inputs[1]->immediate, b->immediate));
  return nullptr;
}

Expr fold_division(Graph& graph, const Node& node) {
  const auto& [a, b, unused] = node.inputs;
  if (node.op == Op::mod && a->range.low >= 0 && a->range.high < b->range.low) return a;
  const auto divisor = static_cast<std::uint64_t>(b->constant().value_or(0));
  if (b->range.low <= 0 || !std::has_single_bit(divisor)) return nullptr;
  return node.op == Op::mod ? graph.make(Op::bit_and, a, b->immediate - 1)
                            : graph.make(Op::shr, a, std::countr_zero(divisor));
}

Expr opposite_comparison(Graph& graph, Expr a) {
  switch (a->op) {
    case Op::lt: return graph.le(a->inputs[1], a->inputs[0]);
    case Op::le: return graph.lt(a->inputs[1], a->inputs[0]);
    case Op::eq: return graph.make(Op::ne, a->inputs[0], a->inputs[1]);
    case Op::ne: return graph.make(Op::eq, a->inputs[0], a->inputs[1]);
    default: return nullptr;
  }
}

Expr fold_bits(Graph& graph, const Node& node) {
  const auto& [a, b, unused] = node.inputs;
  if (node.op == Op::bit_xor) {
    if (a == b) return graph.constant(0, node.type);
    if (b->is(0)) return a;
    return node.is_bool() && b->is(1) ? opposite_comparison(graph, a) : nullptr;
  }
  if (a == b) return a;
  if (node.op == Op::bit_or) return b->is(0) ? a : b->is(node.is_bool() ? 1 : -1) ? b : nullptr;
  const bool is_low_mask =
      b->constant() && std::has_single_bit(static_cast<std::uint64_t>(b->immediate) + 1);
  return b->is(-1) || (is_low_mask && a->range.within({0, b->immediate})) ? a : nullptr;
}

/// A ramp stays one under the ops that keep it affine, which is what finds contiguous accesses.
Expr fold_ramp(Graph& graph, const Node& node) {
  struct Line {
    Expr base, stride;
  };
  const auto line = [&](Expr vector) -> Line {
    if (vector->op == Op::ramp) return {vector->inputs[0], vector->inputs[1]};
    return {uniform_value(graph, vector), graph.constant(0)};
  };
  if (node.inputs[0]->op != Op::ramp && node.inputs[1]->op != Op::ramp) return nullptr;
  Line a = line(node.inputs[0]), b = line(node.inputs[1]);
  if (!a.base || !b.base || node.type.element != Element::i64) return nullptr;
  if (node.op == Op::mul && a.stride->is(0)) std::swap(a, b);
  const bool scales = node.op == Op::mul || node.op == Op::shl;
  if (scales && !b.stride->is(0)) return nullptr;
  return graph.ramp(graph.make(node.op, a.base, b.base),
                    graph.make(node.op, a.stride, scales ? b.base : b.stride), node.type,
                    node.range);
}

Expr fold_constants(Graph& graph, const Node& node) {
  std::array<std::int64_t, 3> values{};
  for (std::size_t at = 0; at < node.operands().size(); ++at) {
    if (!node.inputs[at]->constant()) return nullptr;
    values[at] = node.inputs[at]->immediate;
  }
  const auto value = evaluate(node.op, values[0], values[1], values[2]);
  return value ? graph.constant(*value, node.type) : nullptr;
}

}  // namespace

bool is_commutative(Op op) {
  constexpr std::array ops{Op::add,
                           Op::mul,
                           Op::min,
                           Op::max,
                           Op::bit_and,
                           Op::bit_or,
                           Op::eq,
                           Op::ne,
                           Op::saturating_add,
                           Op::add_saturates,
                           Op::bit_xor,
                           Op::truncating_mul,
                           Op::mul_underflows};
  return std::ranges::find(ops, op) != ops.end();
}

bool should_swap(Expr a, Expr b) {
  return std::pair(a->op == Op::constant, a->id) > std::pair(b->op == Op::constant, b->id);
}

Interval exact_range(const Node& node) {
  const auto range = [&](int at) { return node.inputs[at] ? node.inputs[at]->range : Interval{}; };
  const Interval a = range(0), b = range(1);
  const bool same = node.inputs[0] == node.inputs[1];
  switch (node.op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return same ? absolute(a) * absolute(a) : a * b;
    case Op::unsigned_quotient: return a.low >= 0 ? quotient(a, b) : Interval{};
    case Op::floordiv: return quotient(a, b);
    case Op::mod: return remainder(a, b);
    case Op::min: return minimum(a, b);
    case Op::max: return maximum(a, b);
    case Op::abs: return absolute(a);
    case Op::bit_and: return bitwise_and(a, b);
    case Op::bit_or:
    case Op::bit_xor: return bitwise_or(a, b);
    case Op::shl: return a * Interval::of(Wide{1} << b.low);
    case Op::shr: return a >> b.low;
    case Op::shl_by: return shifted_left(a, b);
    case Op::shr_by: return shifted_right(a, b);
    case Op::bit_length: return bit_length(a);
    case Op::int_sqrt: return square_root(a);
    case Op::lt: return answer(a.high < b.low, same || a.low >= b.high);
    case Op::le: return answer(same || a.high <= b.low, a.low > b.high);
    case Op::eq: return answer(same, a.meet(b).empty());
    case Op::ne: return answer(a.meet(b).empty(), same);
    case Op::select:
    case Op::select_rarely: return b.hull(range(2));
    case Op::saturating_add: return clamped(a + b);
    case Op::saturating_sub: return clamped(a - b);
    case Op::truncating_mul: return {(a * b).low / one, (a * b).high / one};
    case Op::code_div: return any_code;
    case Op::code_sqrt: return {0, any_code.high};
    case Op::add_saturates: return leaves_codes(a + b);
    case Op::sub_saturates: return leaves_codes(a - b);
    case Op::mul_underflows:
      return answer(false, a * b == Interval::of(0) || absolute(a).low * absolute(b).low >= one);
    case Op::opaque: return a.is_point() ? a + Interval{0, 1} : a;  // or it would be folded
    case Op::any:
    case Op::reduce_min:
    case Op::reduce_max: return a;
    case Op::widening_mul: return a * b;
    case Op::pair_dot: return a * b + a * b;
    case Op::dot_add: return a + b * range(2) * Interval::of(node.inputs[1]->type.lanes);
    case Op::narrow_dot_add: return range_of(Element::i32);
    case Op::half: return a;
    case Op::pair:
    case Op::permute: return a.hull(b);
    default: return {};
  }
}

Expr simplified(Graph& graph, const Node& node) {
  if (node.inputs[0]->type.element >= Element::f32) return nullptr;
  if (const Expr value = fold_constants(graph, node)) return value;
  const auto& [a, b, c] = node.inputs;
  switch (node.op) {
    case Op::add:
    case Op::sub:
      if (const Expr simpler = fold_sum(graph, node)) return simpler;
      return fold_ramp(graph, node);
    case Op::mul: return b->is(1) ? a : fold_ramp(graph, node);
    case Op::shl: return b->is(0) ? a : fold_ramp(graph, node);
    case Op::shr: return b->is(0) ? a : nullptr;
    case Op::shl_by:
    case Op::shr_by:
      return b->constant() ? graph.make(node.op == Op::shl_by ? Op::shl : Op::shr, a, b) : nullptr;
    case Op::floordiv:
    case Op::mod: return fold_division(graph, node);
    case Op::min:
    case Op::max:
      if (a == b || a->range.high <= b->range.low) return node.op == Op::min ? a : b;
      if (b->range.high <= a->range.low) return node.op == Op::min ? b : a;
      // One limit does for both operands, since each of the two ops distributes over either.
      if ((a->op == Op::min || a->op == Op::max) && b->op == a->op && a->inputs[1]->constant() &&
          a->inputs[1] == b->inputs[1])
        return graph.make(a->op, graph.make(node.op, a->inputs[0], b->inputs[0]), a->inputs[1]);
      return nullptr;
    case Op::abs: return a->range.low >= 0 ? a : nullptr;
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return fold_bits(graph, node);
    case Op::ne:
      // A bool that went through a tile.
      return b->is(0) && a->op == Op::select && a->inputs[1]->is(1) && a->inputs[2]->is(0)
                 ? a->inputs[0]
                 : nullptr;
    case Op::select:
      if (a->constant() || b == c) return a->is(0) ? c : b;
      if (!node.is_bool()) return nullptr;
      return graph.either(graph.both(a, b), graph.both(graph.invert(a), c));
    case Op::saturating_add:
      return (a->range + b->range).within(any_code) ? graph.add(a, b) : nullptr;
    case Op::saturating_sub:
      return (a->range - b->range).within(any_code) ? graph.sub(a, b) : nullptr;
    default: return nullptr;
  }
}

std::optional<std::int64_t> evaluate(Op op, std::int64_t a, std::int64_t b, std::int64_t c) {
  switch (op) {
    case Op::add: return wrapping_add(a, b);
    case Op::sub: return wrapping_sub(a, b);
    case Op::mul: return wrapping_mul(a, b);
    case Op::floordiv: return floor_div(a, b == 0 ? 1 : b);
    case Op::mod: return floor_mod(a, b == 0 ? 1 : b);
    case Op::min: return std::min(a, b);
    case Op::max: return std::max(a, b);
    case Op::abs: return a < 0 ? wrapping_sub(0, a) : a;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shl: return a << b;
    case Op::shr: return a >> b;
    case Op::shl_by: return a << (b & 63);
    case Op::shr_by: return a >> (b & 63);
    case Op::lt: return a < b;
    case Op::le: return a <= b;
    case Op::eq: return a == b;
    case Op::ne: return a != b;
    case Op::select: return a != 0 ? b : c;
    default: return std::nullopt;
  }
}

}  // namespace sfjit::loops
