#include "number/rational.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <limits>
#include <stdexcept>

#include "files/text.hpp"
#include "number/quantize.hpp"
#include "support/limits.hpp"

namespace sfjit {
namespace {

namespace mp = boost::multiprecision;
using Integer = mp::number<mp::cpp_int::backend_type, mp::et_off>;
using Fraction = mp::number<mp::cpp_rational::backend_type, mp::et_off>;

std::int64_t bit_length(const Integer& value) {
  return value == 0 ? 0 : static_cast<std::int64_t>(mp::msb(mp::abs(value))) + 1;
}

[[noreturn]] void too_large() {
  throw std::overflow_error(
      fmt::format("an exact number is over the limit of {} bits", limits::exact_number_bits));
}

}  // namespace

struct Rational::Big {
  Fraction value;
};

Rational::Rational(Big value) : big_(std::make_shared<const Big>(std::move(value))) {
  if (bits() > limits::exact_number_bits) too_large();
}

Rational::Rational(std::int64_t integer) : Rational(Big{integer}) {}

Rational Rational::from_double(double value) { return Rational(Big{Fraction(value)}); }

std::optional<Rational> Rational::parse(std::string_view text) {
  text = trim(text);
  std::int64_t exponent = 0;
  if (const std::size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    const auto written = parse_integer(text.substr(e + 1));
    if (!written) return std::nullopt;
    exponent = std::clamp<std::int64_t>(*written, INT32_MIN, INT32_MAX);
    text = text.substr(0, e);
  }
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.size() > limits::exact_number_bits) too_large();

  Integer digits = 0;
  bool seen_point = false, seen_digit = false;
  for (const char c : text) {
    if (c == '.' && !seen_point) {
      seen_point = true;
    } else if (c >= '0' && c <= '9') {
      digits = digits * 10 + (c - '0');
      seen_digit = true;
      if (seen_point) --exponent;
    } else if (c != '_' || !seen_digit) {
      return std::nullopt;
    }
  }
  if (!seen_digit) return std::nullopt;
  if (digits == 0) return Rational();
  return Rational(Big{Fraction(negative ? -digits : digits)}) * Rational(10).power(exponent);
}

Rational Rational::operator+(const Rational& other) const {
  return Rational(Big{big_->value + other.big_->value});
}

Rational Rational::operator-(const Rational& other) const {
  return Rational(Big{big_->value - other.big_->value});
}

Rational Rational::operator*(const Rational& other) const {
  return Rational(Big{big_->value * other.big_->value});
}

Rational Rational::operator/(const Rational& other) const {
  return Rational(Big{big_->value / other.big_->value});
}

std::strong_ordering Rational::operator<=>(const Rational& other) const {
  return big_->value.compare(other.big_->value) <=> 0;
}

Rational Rational::power(std::int64_t exponent) const {
  Rational result(1);
  Rational square = exponent < 0 ? result / *this : *this;
  for (std::int64_t rest = exponent; rest != 0; rest /= 2) {
    if (rest % 2 != 0) result = result * square;
    if (rest / 2 != 0) square = square * square;
  }
  return result;
}

Rational Rational::truncate() const {
  return Rational(Big{Fraction(mp::numerator(big_->value) / mp::denominator(big_->value))});
}

Rational Rational::floor() const {
  const Rational whole = truncate();
  return whole > *this ? whole - Rational(1) : whole;
}

Rational Rational::round() const {
  const Rational below = floor();
  const auto side = (*this - below) * Rational(2) <=> Rational(1);
  const bool odd = mp::numerator(below.big_->value) % 2 != 0;
  return side > 0 || (side == 0 && odd) ? below + Rational(1) : below;
}

Rational Rational::round_to_digits(int significant) const {
  if (sign() == 0) return *this;
  const auto length = [](const Integer& value) { return std::ssize(mp::abs(value).str()); };
  std::int64_t digits = length(mp::numerator(big_->value)) - length(mp::denominator(big_->value));
  if (*this * Rational(sign()) >= Rational(10).power(digits)) ++digits;
  const Rational scale = Rational(10).power(significant - digits);
  return (*this * scale).round() / scale;
}

Rational Rational::numerator() const { return Rational(Big{Fraction(mp::numerator(big_->value))}); }

Rational Rational::denominator() const {
  return Rational(Big{Fraction(mp::denominator(big_->value))});
}

int Rational::sign() const { return big_->value.sign(); }

std::int64_t Rational::bits() const {
  return std::max(bit_length(mp::numerator(big_->value)), bit_length(mp::denominator(big_->value)));
}

std::optional<std::int64_t> Rational::to_integer() const {
  const Integer top = mp::numerator(big_->value);
  if (mp::denominator(big_->value) != 1 || top < INT64_MIN || top > INT64_MAX) return std::nullopt;
  return top.convert_to<std::int64_t>();
}

double Rational::to_double() const { return big_->value.convert_to<double>(); }

sf::Literal Rational::to_literal() const {
  Integer whole, rest;
  mp::divide_qr(mp::numerator(big_->value) * half_code_scale, mp::denominator(big_->value), whole,
                rest);
  if (rest < 0) --whole;
  const Integer held = std::clamp<Integer>(whole, -half_code_bound, half_code_bound);
  const double nearest = to_double();
  const int residue = std::isfinite(nearest) ? big_->value.compare(Fraction(nearest)) : 0;
  return real_literal(held.convert_to<std::int32_t>(), rest != 0, nearest,
                      std::clamp(residue, -1, 1));
}

std::string Rational::to_fraction_text() const { return big_->value.str(); }

std::string Rational::to_decimal_text() const {
  Fraction scaled = mp::abs(big_->value);
  std::size_t places = 0;
  for (; mp::denominator(scaled) != 1 && places < limits::exact_number_bits; ++places) scaled *= 10;
  std::string text = mp::numerator(scaled).str();
  if (places > 0) {
    if (text.size() <= places) text.insert(0, places + 1 - text.size(), '0');
    text.insert(text.size() - places, ".");
  }
  return sign() < 0 ? "-" + text : text;
}

}  // namespace sfjit
