// What a proof knows of one lane, and each op's rule for it. A rule is sound if the op's result
// lies within the rule's for all operands within theirs.
#pragma once

#include <optional>

#include "domains/step.hpp"

namespace sfjit::domains {

/// An interval of ints, in half the room of an `Interval`.
struct Span {
  std::int64_t low = INT64_MIN, high = INT64_MAX;

  /// The interval fits.
  static Span of(const Interval& range) {
    return {static_cast<std::int64_t>(range.low), static_cast<std::int64_t>(range.high)};
  }
  Interval wide() const { return {low, high}; }

  bool empty() const { return low > high; }
  bool is_point() const { return low == high; }
  Span hull(const Span& other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  Span meet(const Span& other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  /// What its values become when they are clamped to the limits.
  Span clamped(const Span& limits) const {
    return {std::clamp(low, limits.low, limits.high), std::clamp(high, limits.low, limits.high)};
  }
  bool within(const Span& outer) const { return outer.low <= low && high <= outer.high; }
  bool operator==(const Span&) const = default;
};

/// Names a value that is not known, so that `v * v` is a square, and a test of `v` tells of `v`.
/// Lanes with one symbol are equal, whatever the data. A known value has none, which is 0.
using Symbol = std::uint64_t;

struct Bounds {
  Span range;
  Symbol symbol = 0;
  /// Only a bool that may go either way has these. Its symbol is then that of the value that it
  /// tested, if any, and they say where that value lies.
  Span if_true{}, if_false{};

  static Bounds known(std::int64_t value) { return {{value, value}}; }
  bool is_known() const { return range.is_point(); }
  bool is_true() const { return range.low != 0; }
  bool is_false() const { return range.high == 0; }
};

inline constexpr Span either_truth{0, 1};

inline bool are_same(const Bounds& a, const Bounds& b) {
  return a.symbol != 0 && a.symbol == b.symbol;
}

/// The range of a number, given that the condition holds or that it does not.
inline Span given(const Bounds& condition, bool holds, const Bounds& number) {
  if (condition.symbol == 0 || condition.symbol != number.symbol) return number.range;
  return number.range.meet(holds ? condition.if_true : condition.if_false);
}

/// What an op on numbers may give before it is clamped or wrapped, and the hazards that it may meet
/// other than those two. A divisor of `//` or `%` may be something other than 0.
struct Estimate {
  Interval unbounded;
  unsigned hazards = 0;
};
Estimate estimate(ir::Opcode opcode, ir::DType type, const Bounds& a, const Bounds& b,
                  const Bounds& c);

/// The same range sooner, for the sums, differences and products that most steps are. Nothing for
/// any other step, or where 64 bits do not hold it.
[[gnu::always_inline]] inline std::optional<Span> quick_estimate(ir::Opcode opcode, ir::DType type,
                                                                 const Bounds& a, const Bounds& b,
                                                                 const Bounds& c) {
  using ir::Opcode;
  bool overflows = false;
  const auto times = [&](const Span& range, std::int64_t factor) {
    std::int64_t p = 0, q = 0;
    overflows |= __builtin_mul_overflow(range.low, factor, &p);
    overflows |= __builtin_mul_overflow(range.high, factor, &q);
    return Span{std::min(p, q), std::max(p, q)};
  };
  if (are_same(a, b)) return std::nullopt;
  Span term = a.range, addend = b.range;
  if (opcode == Opcode::mul || opcode == Opcode::fma) {
    term = times(a.range, b.range.low);
    if (!b.is_known()) term = term.hull(times(a.range, b.range.high));
    if (type == ir::DType::sf16) term = {term.low / sf16_one, term.high / sf16_one};
    addend = opcode == Opcode::fma ? c.range : Span{0, 0};
  } else if (opcode == Opcode::sub) {
    addend = times(b.range, -1);
  } else if (opcode != Opcode::add) {
    return std::nullopt;
  }
  Span sum;
  overflows |= __builtin_add_overflow(term.low, addend.low, &sum.low);
  overflows |= __builtin_add_overflow(term.high, addend.high, &sum.high);
  return overflows ? std::nullopt : std::optional(sum);
}

/// An op that gives a bool.
Bounds decide(ir::Opcode opcode, const Bounds& a, const Bounds& b, const Bounds& c);

}  // namespace sfjit::domains
