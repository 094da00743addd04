#include "domains/bounds.hpp"

namespace sfjit::domains {
namespace {

using ir::DType;
using ir::Opcode;

/// For an op that is monotonic in each operand, wherever the other is.
Interval at_corners(Opcode opcode, DType type, const Span& a, const Span& b) {
  Interval results = no_values;
  if (b.empty()) return results;
  for (const std::int64_t x : {a.low, a.high}) {
    widen(results, exact_step(opcode, type, x, b.low).unbounded);
    if (!b.is_point()) widen(results, exact_step(opcode, type, x, b.high).unbounded);
  }
  return results;
}

Interval product(DType type, const Bounds& a, const Bounds& b) {
  const Interval size = absolute(a.range.wide());
  const Interval exact = are_same(a, b) ? size * size : a.range.wide() * b.range.wide();
  return type == DType::sf16 ? Interval{exact.low / sf16_one, exact.high / sf16_one} : exact;
}

Interval by_nonzero(Opcode opcode, DType type, const Span& a, const Span& b) {
  return at_corners(opcode, type, a, b.meet({INT64_MIN, -1}))
      .hull(at_corners(opcode, type, a, b.meet({1, INT64_MAX})));
}

Estimate divide(const Span& a, const Span& b) {
  const Interval quotients = by_nonzero(Opcode::div, DType::sf16, a, b);
  if (!b.wide().contains(0)) return {quotients};
  return {quotients.hull(at_corners(Opcode::div, DType::sf16, a, {0, 0})), ir::div0};
}

Interval modulo(const Span& a, const Span& b) {
  const bool is_within_one_period =
      b.is_point() && at_corners(Opcode::floordiv, DType::integer, a, b).is_point();
  return is_within_one_period ? at_corners(Opcode::mod, DType::integer, a, b)
                              : remainder(a.wide(), b.wide());
}

Interval shift(Opcode opcode, const Span& a, const Span& count) {
  constexpr Span usual{0, 63}, all_bits_out{64, 64};
  const Interval shifted = at_corners(opcode, DType::integer, a, count.meet(usual));
  if (count.meet(usual) == count) return shifted;
  return shifted.hull(at_corners(opcode, DType::integer, a, all_bits_out));
}

Interval select(const Bounds& condition, const Bounds& a, const Bounds& b) {
  if (condition.is_known()) return (condition.is_true() ? a : b).range.wide();
  return given(condition, true, a).hull(given(condition, false, b)).wide();
}

/// From where a tested value may lie, for each answer.
Bounds test_of(Symbol tested, const Span& if_true, const Span& if_false) {
  if (if_true.empty() || if_false.empty()) return Bounds::known(if_true.empty() ? 0 : 1);
  return {either_truth, tested, if_true, if_false};
}

Bounds negated(const Bounds& truth) {
  if (truth.is_known()) return Bounds::known(truth.is_true() ? 0 : 1);
  return test_of(truth.symbol, truth.if_false, truth.if_true);
}

/// The part of `a` that is below the limit, or above it.
Span below(const Span& a, std::int64_t limit) {
  return a.low < limit ? a.meet({INT64_MIN, limit - 1}) : Span{1, 0};
}
Span above(const Span& a, std::int64_t limit) {
  return a.high > limit ? a.meet({limit + 1, INT64_MAX}) : Span{1, 0};
}

Bounds compare(Opcode opcode, const Bounds& a, const Bounds& b) {
  if (are_same(a, b)) return Bounds::known(exact_step(opcode, DType::boolean, 0, 0).result);
  if (a.is_known()) return compare(ir::mirrored(opcode), b, a);
  const Span &x = a.range, &y = b.range;
  switch (opcode) {
    case Opcode::lt: return test_of(a.symbol, below(x, y.high), x.meet({y.low, INT64_MAX}));
    case Opcode::gt: return test_of(a.symbol, above(x, y.low), x.meet({INT64_MIN, y.high}));
    case Opcode::eq: {
      const Span unequal = !y.is_point()     ? x
                           : y.low == x.low  ? above(x, y.low)
                           : y.low == x.high ? below(x, y.low)
                                             : x;
      return test_of(a.symbol, x.meet(y), unequal);
    }
    case Opcode::ge: return negated(compare(Opcode::lt, a, b));
    case Opcode::le: return negated(compare(Opcode::gt, a, b));
    default: return negated(compare(Opcode::eq, a, b));
  }
}

Bounds both(const Bounds& a, const Bounds& b) {
  if (a.is_known()) return a.is_true() ? b : a;
  if (b.is_known()) return b.is_true() ? a : b;
  if (are_same(a, b))
    return test_of(a.symbol, a.if_true.meet(b.if_true), a.if_false.hull(b.if_false));
  const Bounds& kept = a.symbol != 0 ? a : b;
  return test_of(kept.symbol, kept.if_true, Span());
}

}  // namespace

Estimate estimate(Opcode opcode, DType type, const Bounds& a, const Bounds& b, const Bounds& c) {
  const Interval x = a.range.wide(), y = b.range.wide();
  switch (opcode) {
    case Opcode::add: return {x + y};
    case Opcode::sub: return {are_same(a, b) ? Interval::of(0) : x - y};
    case Opcode::mul: return {product(type, a, b)};
    case Opcode::fma: return {product(type, a, b) + c.range.wide()};
    case Opcode::div: return divide(a.range, b.range);
    case Opcode::floordiv: return {by_nonzero(opcode, type, a.range, b.range)};
    case Opcode::mod: return {modulo(a.range, b.range)};
    case Opcode::abs: return {absolute(x)};
    case Opcode::maximum: return {maximum(x, y)};
    case Opcode::minimum: return {minimum(x, y)};
    case Opcode::bit_and: return {bitwise_and(x, y)};
    case Opcode::bit_or:
    case Opcode::bit_xor: return {bitwise_or(x, y)};
    case Opcode::bit_length: return {bit_length(x)};
    case Opcode::shl:
    case Opcode::shr: return {shift(opcode, a.range, b.range)};
    case Opcode::where: return {select(a, b, c)};
    case Opcode::to_code:
    case Opcode::from_code: return {x};
    case Opcode::sqrt:
    case Opcode::isqrt:
      return {at_corners(opcode, type, a.range, b.range), x.low < 0 ? ir::invalid : 0U};
    case Opcode::neg:
    case Opcode::bit_not:
    case Opcode::narrow: return {at_corners(opcode, type, a.range, b.range)};
    default: throw sf::InternalError(fmt::format("a proof has no rule for {}", info(opcode).name));
  }
}

Bounds decide(Opcode opcode, const Bounds& a, const Bounds& b, const Bounds& c) {
  if (a.is_known() && b.is_known() && c.is_known())
    return Bounds::known(
        exact_step(opcode, DType::boolean, a.range.low, b.range.low, c.range.low).result);
  switch (opcode) {
    case Opcode::bit_not: return negated(a);
    case Opcode::bit_and: return both(a, b);
    case Opcode::bit_or: return negated(both(negated(a), negated(b)));
    case Opcode::bit_xor: return {either_truth};
    case Opcode::where: return !a.is_known() ? Bounds{b.range.hull(c.range)} : a.is_true() ? b : c;
    default: return compare(opcode, a, b);
  }
}

}  // namespace sfjit::domains
