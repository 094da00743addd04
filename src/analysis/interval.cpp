#include "analysis/interval.hpp"

#include <bit>

#include "sfjit/number.hpp"
#include "support/wrapping.hpp"

namespace sfjit::analysis {
namespace {

using ir::Opcode;

constexpr Interval any_code{-sf::max_code, sf::max_code};

Interval negated(const Interval& a) { return {-a.high, -a.low}; }

Wide magnitude(const Interval& a) { return std::max(-a.low, a.high); }

Interval quotient(const Interval& a, const Interval& b) {
  if (b.low <= 0) return {-magnitude(a), magnitude(a)};
  const auto by = [](Wide x, Wide y) -> Wide {
    return floor_div(static_cast<std::int64_t>(x), static_cast<std::int64_t>(y));
  };
  return {std::min(by(a.low, b.low), by(a.low, b.high)),
          std::max(by(a.high, b.low), by(a.high, b.high))};
}

Interval bitwise(Opcode opcode, const Interval& a, const Interval& b) {
  if (opcode == Opcode::bit_and && (a.low >= 0 || b.low >= 0)) {
    return {0, std::min(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
  }
  const Interval both = a.hull(b);
  const auto widest = static_cast<std::uint64_t>(std::max(-both.low - 1, both.high));
  const Wide top = Wide{1} << std::bit_width(widest);
  return {both.low >= 0 ? 0 : -top, top - 1};
}

Interval unwrapped(const ir::Kernel& kernel, const ir::Op& op,
                   const std::array<Interval, 3>& operands) {
  const auto& [a, b, c] = operands;
  switch (op.opcode) {
    case Opcode::constant: return Interval::of(op.immediate);
    case Opcode::program_id: return {0, limits::grid_axis - 1};
    case Opcode::arange: return {op.immediate, Wide{op.immediate} + op.lanes() - 1};
    case Opcode::broadcast:
    case Opcode::reshape:
    case Opcode::transpose:
    case Opcode::max:
    case Opcode::min: return a;
    case Opcode::add: return a + b;
    case Opcode::sub: return a + negated(b);
    case Opcode::mul: return a * b;
    case Opcode::neg: return negated(a);
    case Opcode::abs: return {std::max<Wide>({0, a.low, -a.high}), magnitude(a)};
    case Opcode::maximum: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Opcode::minimum: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Opcode::floordiv: return quotient(a, b);
    case Opcode::mod: return {std::min<Wide>(0, b.low + 1), std::max<Wide>(0, b.high - 1)};
    case Opcode::bit_and:
    case Opcode::bit_or:
    case Opcode::bit_xor: return bitwise(op.opcode, a, b);
    case Opcode::bit_not: return {-a.high - 1, -a.low - 1};
    case Opcode::shl: return a * Interval::of(Wide{1} << b.low);
    case Opcode::shr: return {a.low >> b.low, a.high >> b.low};
    case Opcode::where: return b.hull(c);
    case Opcode::to_code: return any_code;
    case Opcode::sum: return a * Interval::of(kernel[op.inputs[0]].lanes() / op.lanes());
    case Opcode::loop: return {a.low, std::max(a.low, b.high - 1)};
    default: return {};
  }
}

}  // namespace

Interval Interval::operator*(const Interval& other) const {
  const auto [least, most] =
      std::minmax({low * other.low, low * other.high, high * other.low, high * other.high});
  return {least, most};
}

Interval result_interval(const ir::Kernel& kernel, const ir::Op& op,
                         const std::array<Interval, 3>& operands) {
  if (op.type.scalar != ir::Scalar::integer) return any_code;
  const Interval exact = unwrapped(kernel, op, operands);
  return exact.within({}) ? exact : Interval{};
}

std::vector<Interval> static_intervals(const ir::Kernel& kernel) {
  std::vector<Interval> intervals;
  intervals.reserve(kernel.ops.size());
  for (const ir::Op& op : kernel.ops) {
    std::array<Interval, 3> operands;
    std::ranges::transform(op.operands(), operands.begin(),
                           [&](ir::ValueId id) { return intervals[id]; });
    intervals.push_back(result_interval(kernel, op, operands));
  }
  return intervals;
}

}  // namespace sfjit::analysis
