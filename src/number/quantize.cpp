#include "number/quantize.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

#include "files/text.hpp"
#include "number/rational.hpp"
#include "support/float_mode.hpp"
#include "support/internals.hpp"
#include "support/place.hpp"

using sf::Internals;

namespace sfjit {
namespace {

using Kind = std::remove_reference_t<decltype(Internals::kind(std::declval<sf::Literal&>()))>;

/// Half to even. A double that lies halfway may stand for a number that does not.
double round_scaled(const sf::Literal& number, int shift) {
  const double scaled = std::ldexp(nearest_double(number), shift);
  const bool is_tie = scaled - std::floor(scaled) == 0.5;
  return std::nearbyint(scaled + (is_tie ? 0.25 * Internals::residue(number) : 0));
}

Rational parse_exactly(std::string_view text) {
  std::optional<Rational> value = Rational::parse(text);
  if (!value) fail({}, "'{}' is no decimal number", text);
  return *std::move(value);
}

}  // namespace

sf::Literal real_literal(std::int32_t half_codes, bool inexact, double approximation, int residue) {
  sf::Literal literal;
  Internals::kind(literal) = Kind::real;
  Internals::half_codes(literal) = half_codes;
  Internals::inexact(literal) = inexact;
  Internals::approximation(literal) = approximation;
  Internals::residue(literal) = static_cast<std::int8_t>(residue);
  return literal;
}

bool is_bool(const sf::Literal& literal) { return Internals::kind(literal) == Kind::boolean; }

bool is_fixed(const sf::Literal& literal) { return Internals::kind(literal) == Kind::fixed; }

bool is_integer(const sf::Literal& literal) {
  return Internals::kind(literal) == Kind::integer || is_fixed(literal);
}

std::int64_t integer_value(const sf::Literal& literal) { return Internals::integer(literal); }

double nearest_double(const sf::Literal& literal) {
  const bool is_whole = is_integer(literal) || is_bool(literal);
  return is_whole ? static_cast<double>(integer_value(literal)) : Internals::approximation(literal);
}

std::string to_string(const sf::Literal& literal) {
  if (is_bool(literal)) return integer_value(literal) != 0 ? "True" : "False";
  if (is_integer(literal)) return std::to_string(integer_value(literal));
  const DefaultFloatMode float_mode;
  const double value = Internals::approximation(literal);
  const std::string text = std::isnan(value) ? "nan" : fmt::format("{}", value);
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

double rounded_off(const sf::Literal& literal, std::int64_t code) {
  const DefaultFloatMode float_mode;
  const double codes = nearest_double(literal) * code_scale;
  return std::isfinite(codes) ? codes - static_cast<double>(code) : 0;
}

std::string format_code(std::int16_t code) {
  const DefaultFloatMode float_mode;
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
  const DefaultFloatMode float_mode;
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

std::optional<Gain> as_gain(const sf::Literal& factor) {
  const DefaultFloatMode float_mode;
  constexpr int longest_shift = 62;
  constexpr double multiplier_bound = 65536;
  for (int shift = longest_shift; shift >= 0; --shift) {
    const double scaled = std::ldexp(nearest_double(factor), shift);
    const double rounded = round_scaled(factor, shift);
    if (std::abs(rounded) < multiplier_bound)
      return Gain{static_cast<std::int64_t>(rounded), shift, scaled - rounded};
  }
  return std::nullopt;
}

}  // namespace sfjit

namespace sf {

// In integers alone, so that the host's floating-point mode can neither change it nor trap.
Literal::Literal(double value) : kind_(Kind::real), approximation_(value) {
  constexpr int fraction_bits = 52, bias = 1023, special = 2047;
  constexpr std::int64_t leading_one = std::int64_t{1} << fraction_bits;
  const auto bits = std::bit_cast<std::int64_t>(value);
  const int exponent = static_cast<int>(bits >> fraction_bits & special);
  const std::int64_t fraction = bits & (leading_one - 1);
  if (exponent == special && fraction != 0) {
    kind_ = Kind::nan;
    return;
  }
  const std::int64_t size = exponent == 0 ? fraction : leading_one + fraction;
  const int scale_bits = std::countr_zero(unsigned{sfjit::half_code_scale});
  const int dropped = std::clamp(bias + fraction_bits - scale_bits - exponent, 0, 62);
  half_codes_ = static_cast<std::int32_t>(std::clamp<std::int64_t>(
      (bits < 0 ? -size : size) >> dropped, -sfjit::half_code_bound, sfjit::half_code_bound));
  inexact_ = (size & ((std::int64_t{1} << dropped) - 1)) != 0;
}

Literal Literal::whole(std::int64_t value, bool is_bool) {
  constexpr std::int64_t largest = sfjit::half_code_bound / sfjit::half_code_scale;
  Literal literal(static_cast<double>(std::clamp(value, -largest, largest)));
  literal.kind_ = is_bool ? Kind::boolean : Kind::integer;
  literal.integer_ = value;
  return literal;
}

Literal fixed(const Literal& value, int shift) {
  using namespace sfjit;
  const DefaultFloatMode float_mode;
  constexpr int longest_shift = 1023;
  if (shift < -longest_shift || shift > longest_shift)
    refuse("the shift of sf.fixed is -{0} to {0}, not {1}", longest_shift, shift);
  const double nearest = round_scaled(value, shift);
  if (!(std::abs(nearest) < 0x1p63))
    refuse("{} times 2**{} is no 64-bit int", sfjit::to_string(value), shift);
  // A double would drop the low bits of a large integer.
  if (is_integer(value) && shift >= 0) {
    const std::int64_t exact = integer_value(value) << std::min(shift, 63);
    if (exact != static_cast<std::int64_t>(nearest)) return exact;
  }
  Literal result(static_cast<std::int64_t>(nearest));
  Internals::kind(result) = Kind::fixed;
  Internals::approximation(result) = std::ldexp(nearest_double(value), shift);
  return result;
}

std::vector<Literal> fixed(std::span<const double> values, int shift) {
  std::vector<Literal> all;
  all.reserve(values.size());
  try {
    for (const double value : values) all.push_back(fixed(value, shift));
  } catch (const LaunchError& error) {
    sfjit::refuse("at index {}: {}", all.size(), error.what());
  }
  return all;
}

std::int64_t rounded(const Literal& fixed) { return sfjit::integer_value(fixed); }

double unrounded(const Literal& fixed) {
  return sfjit::is_fixed(fixed) ? Internals::approximation(fixed) : sfjit::nearest_double(fixed);
}

Literal fraction(std::int64_t numerator, std::int64_t denominator) {
  const sfjit::DefaultFloatMode float_mode;
  if (denominator == 0) sfjit::fail({}, "the fraction {}/0 has no value", numerator);
  return (sfjit::Rational(numerator) / sfjit::Rational(denominator)).to_literal();
}

Literal fraction(std::string_view numerator, std::string_view denominator) {
  const sfjit::DefaultFloatMode float_mode;
  try {
    const sfjit::Rational below = sfjit::parse_exactly(denominator);
    if (below.sign() == 0) sfjit::fail({}, "the fraction {}/0 has no value", numerator);
    return (sfjit::parse_exactly(numerator) / below).to_literal();
  } catch (const std::overflow_error& error) {
    sfjit::fail({}, "{}/{}: {}", numerator, denominator, error.what());
  }
}

Literal decimal(std::string_view text) {
  const sfjit::DefaultFloatMode float_mode;
  try {
    return sfjit::parse_exactly(text).to_literal();
  } catch (const std::overflow_error& error) {
    sfjit::fail({}, "'{}': {}", text, error.what());
  }
}

}  // namespace sf
