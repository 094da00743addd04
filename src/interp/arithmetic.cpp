#include "interp/arithmetic.hpp"

#include <algorithm>
#include <cmath>

namespace sfjit::interp {
namespace {

using ir::Opcode;
using Exact = __int128_t;

constexpr Exact largest = 32767;
constexpr Exact scale = 32768;

Exact sign(Exact a) { return a > 0 ? 1 : a < 0 ? -1 : 0; }
Exact magnitude(Exact a) { return a * sign(a); }

Exact saturate(Exact exact, unsigned& events) {
  if (magnitude(exact) <= largest) return exact;
  events |= ir::saturated;
  return sign(exact) * largest;
}

Exact multiply(Exact a, Exact b, unsigned& events) {
  const Exact product = a * b / scale;
  if (product == 0 && a * b != 0) events |= ir::underflow;
  return product;
}

Exact divide(Exact a, Exact b, unsigned& events) {
  if (b != 0) return saturate(a * scale / b, events);
  events |= ir::div0;
  return sign(a) * largest;
}

Exact square_root(Exact a, unsigned& events) {
  if (a < 0) events |= ir::invalid;
  // A double holds the 30-bit radicand exactly, and its root is correctly rounded.
  return a < 0 ? 0 : static_cast<Exact>(std::sqrt(static_cast<double>(a * scale)));
}

Exact integer_root(Exact a, unsigned& events) {
  if (a < 0) events |= ir::invalid;
  Exact low = 0,
        high = Exact{1} << 32;  // the root's floor is at least the one, and below the other
  while (high - low > 1) {
    const Exact middle = (low + high) / 2;
    (middle * middle <= a ? low : high) = middle;
  }
  return low;
}

Exact bit_length(Exact a) { return a == 0 ? 0 : 1 + bit_length(a / 2); }

/// Any count outside 0..63 shifts every bit out.
Exact shift_count(Exact count) { return count < 0 || count > 63 ? 64 : count; }

Exact floored_quotient(Exact a, Exact b) {
  return a % b != 0 && sign(a) != sign(b) ? a / b - 1 : a / b;
}

}  // namespace

Exact exact_result(Opcode opcode, ir::DType type, Exact a, Exact b, Exact c, unsigned& events) {
  const bool is_sf16 = type == ir::DType::sf16;
  switch (opcode) {
    case Opcode::add: return is_sf16 ? saturate(a + b, events) : a + b;
    case Opcode::sub: return is_sf16 ? saturate(a - b, events) : a - b;
    case Opcode::mul: return is_sf16 ? multiply(a, b, events) : a * b;
    case Opcode::div: return divide(a, b, events);
    case Opcode::fma: return is_sf16 ? saturate(multiply(a, b, events) + c, events) : a * b + c;
    case Opcode::sqrt: return square_root(a, events);
    case Opcode::neg: return -a;
    case Opcode::abs: return magnitude(a);
    case Opcode::maximum: return std::max(a, b);
    case Opcode::minimum: return std::min(a, b);
    case Opcode::floordiv: return floored_quotient(a, b);
    case Opcode::mod: return a - floored_quotient(a, b) * b;
    case Opcode::bit_and: return a & b;
    case Opcode::bit_or: return a | b;
    case Opcode::bit_xor: return a ^ b;
    case Opcode::bit_not: return type == ir::DType::boolean ? 1 - a : ~a;
    case Opcode::shl: return a << shift_count(b);
    case Opcode::shr: return a >> shift_count(b);
    case Opcode::lt: return a < b;
    case Opcode::le: return a <= b;
    case Opcode::gt: return a > b;
    case Opcode::ge: return a >= b;
    case Opcode::eq: return a == b;
    case Opcode::ne: return a != b;
    case Opcode::where: return a != 0 ? b : c;
    case Opcode::to_code: return a;
    case Opcode::from_code: return saturate(a, events);
    case Opcode::narrow: return saturate((a + (Exact{1} << b) / 2) >> b, events);
    case Opcode::bit_length: return bit_length(a);
    case Opcode::isqrt: return integer_root(a, events);
    default: throw sf::InternalError(fmt::format("{} is not elementwise", info(opcode).name));
  }
}

std::int64_t evaluate(Opcode opcode, ir::DType result, std::int64_t a, std::int64_t b,
                      std::int64_t c, unsigned& events) {
  // Keeping the low 64 bits is the wrap-around of ints.
  return static_cast<std::int64_t>(exact_result(opcode, result, a, b, c, events));
}

}  // namespace sfjit::interp
