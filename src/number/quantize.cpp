#include "number/quantize.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "number/rational.hpp"
#include "support/internals.hpp"
#include "support/place.hpp"
#include "text/text.hpp"

using sf::Internals;

namespace sfjit {
namespace {

using Kind = std::remove_reference_t<decltype(Internals::kind(std::declval<sf::Literal&>()))>;

}  // namespace

sf::Literal real_literal(std::int32_t half_codes, bool inexact, double approximation) {
  sf::Literal literal;
  Internals::kind(literal) = Kind::real;
  Internals::half_codes(literal) = half_codes;
  Internals::inexact(literal) = inexact;
  Internals::approximation(literal) = approximation;
  return literal;
}

bool is_bool(const sf::Literal& literal) { return Internals::kind(literal) == Kind::boolean; }

bool is_integer(const sf::Literal& literal) { return Internals::kind(literal) == Kind::integer; }

std::int64_t integer_value(const sf::Literal& literal) { return Internals::integer(literal); }

std::string to_string(const sf::Literal& literal) {
  if (is_bool(literal)) return integer_value(literal) != 0 ? "True" : "False";
  if (is_integer(literal)) return std::to_string(integer_value(literal));
  const std::string text = fmt::format("{}", Internals::approximation(literal));
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

Quantized quantize(const sf::Literal& literal, int bits) {
  if (Internals::kind(literal) == Kind::nan) return {0, HostEvent::invalid};
  const std::int32_t halves = Internals::half_codes(literal);
  const bool inexact = Internals::inexact(literal);
  const int dropped_bits = 17 - bits;
  const std::int32_t below = halves >> dropped_bits;
  const std::int32_t rest = halves & ((1 << dropped_bits) - 1);
  const std::int32_t halfway = 1 << (dropped_bits - 1);
  const bool up = rest > halfway || (rest == halfway && (inexact || below % 2 != 0));
  const std::int32_t code = up ? below + 1 : below;
  if (code == 0 && (halves != 0 || inexact)) return {0, HostEvent::underflow};
  return clamp_code(code, bits);
}

Quantized clamp_code(std::int64_t code, int bits) {
  const std::int64_t largest = (1 << (bits - 1)) - 1;
  const std::int64_t held = std::clamp(code, -largest, largest);
  return {static_cast<std::int16_t>(held), held == code ? HostEvent::none : HostEvent::overflow};
}

std::string format_code(std::int16_t code) {
  code = std::max<std::int16_t>(code, -sf::max_code);
  const double value = static_cast<double>(code) / code_scale;
  // A short exact value, such as 0.1875, is shown whole.
  for (int digits = 1;; ++digits) {
    std::string text = fmt::format("{:.{}f}", value, digits);
    const double read = parse_float(text).value_or(0);
    const Quantized back = quantize(read);
    if (read == value || (back.code == code && back.event == HostEvent::none && code % 1024 != 0))
      return text;
  }
}

std::string describe(const Quantized& result, const std::string& number, int bits) {
  if (result.event == HostEvent::overflow) {
    return fmt::format("{} is outside the sf{} range and clamps to {:.5f}", number, bits,
                       std::ldexp(result.code, 1 - bits));
  }
  const bool tiny = result.event == HostEvent::underflow;
  return fmt::format("{} is {} sf{} and becomes 0", number, tiny ? "too small for" : "no number in",
                     bits);
}

std::optional<CodeBracket> bracket(const sf::Literal& literal) {
  if (Internals::kind(literal) == Kind::nan) return std::nullopt;
  const std::int32_t halves = Internals::half_codes(literal);
  const std::int64_t floor = halves >> 1;
  return CodeBracket{floor, halves % 2 != 0 || Internals::inexact(literal) ? floor + 1 : floor};
}

}  // namespace sfjit

namespace sf {

Literal::Literal(double value) : kind_(Kind::real), approximation_(value) {
  if (std::isnan(value)) {
    kind_ = Kind::nan;
    return;
  }
  // Scaling by a power of two is exact.
  const double halves = std::clamp<double>(value * sfjit::half_code_scale, -sfjit::half_code_bound,
                                           sfjit::half_code_bound);
  half_codes_ = static_cast<std::int32_t>(std::floor(halves));
  inexact_ = half_codes_ != halves;
}

Literal Literal::whole(std::int64_t value, bool is_bool) {
  Literal literal(static_cast<double>(value));
  literal.kind_ = is_bool ? Kind::boolean : Kind::integer;
  literal.integer_ = value;
  return literal;
}

Literal fraction(std::int64_t numerator, std::int64_t denominator) {
  if (denominator == 0) sfjit::fail({}, "the fraction {}/0 has no value", numerator);
  return (sfjit::Rational(numerator) / sfjit::Rational(denominator)).to_literal();
}

Literal decimal(std::string_view text) {
  try {
    if (const auto value = sfjit::Rational::parse(text)) return value->to_literal();
  } catch (const std::overflow_error& error) {
    sfjit::fail({}, "'{}': {}", text, error.what());
  }
  sfjit::fail({}, "'{}' is no decimal number", text);
}

}  // namespace sf
