// One lane of one op, by the oracle's arithmetic, with what the oracle does not keep: the result
// before it is clamped or wrapped.
#pragma once

#include "interp/arithmetic.hpp"
#include "sfjit/proof.hpp"

namespace sfjit::domains {

constexpr unsigned bit_of(sf::Hazard hazard) { return 1U << static_cast<unsigned>(hazard); }

// A set of hazards is a set of events with two more members.
inline constexpr unsigned wrap = bit_of(sf::Hazard::wrap), fault = bit_of(sf::Hazard::fault);
static_assert(bit_of(sf::Hazard::saturated) == ir::saturated &&
              bit_of(sf::Hazard::div0) == ir::div0 && bit_of(sf::Hazard::invalid) == ir::invalid &&
              wrap > ir::invalid);

inline constexpr unsigned any_hazard = ~unsigned{ir::underflow};

/// The value 1, in codes.
inline constexpr std::int64_t sf16_one = sf::max_code + 1;

/// No result is further out, so that an interval of them can be negated.
inline constexpr Wide farthest = Wide{1} << 126;
/// The hull of no results.
inline constexpr Interval no_values{farthest, -farthest};
inline constexpr Interval any_value{-farthest, farthest};

struct Step {
  Wide unbounded;
  std::int64_t result;
  unsigned events;  // with wraps
};

/// The divisor of `//` and `%` is not 0.
inline Step exact_step(ir::Opcode opcode, ir::DType type, std::int64_t a, std::int64_t b = 0,
                       std::int64_t c = 0) {
  using ir::Opcode;
  unsigned events = 0;
  Wide unbounded = interp::exact_result(opcode, type, a, b, c, events);
  const auto result = static_cast<std::int64_t>(unbounded);
  if (unbounded != result)
    return {std::clamp(unbounded, -farthest, farthest), result, events | wrap};
  if ((events & ir::saturated) == 0) return {unbounded, result, events};
  switch (opcode) {
    case Opcode::add: unbounded = a + b; break;
    case Opcode::sub: unbounded = a - b; break;
    case Opcode::fma: unbounded = a * b / sf16_one + c; break;
    case Opcode::div: unbounded = a * sf16_one / b; break;
    case Opcode::narrow: unbounded = (a + (Wide{1} << b) / 2) >> b; break;
    default: unbounded = a;
  }
  return {unbounded, result, events};
}

/// Of what an op gives or stores.
inline ir::DType result_type(const ir::Kernel& kernel, const ir::Op& op) {
  return op.is_store() ? ir::dtype_of(kernel.element_of(op)) : op.type.dtype;
}

/// What a result of the op must lie in, to be neither clamped nor wrapped.
inline Interval limits_of(const ir::Kernel& kernel, const ir::Op& op) {
  if (op.is_store()) return value_range(kernel.element_of(op));
  return op.type.dtype == ir::DType::sf16 ? value_range(ElementType::sf16) : Interval();
}

inline void widen(Interval& range, Wide value) {
  if (value < range.low) range.low = value;
  if (value > range.high) range.high = value;
}

}  // namespace sfjit::domains
