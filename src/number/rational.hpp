// Exact fractions. The big-number library stays behind this header, since it is slow to compile.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sfjit/number.hpp"

namespace sfjit {

/// Throws std::overflow_error for a number of more than limits::exact_number_bits.
class Rational {
 public:
  explicit Rational(std::int64_t integer = 0);
  /// `value` is finite.
  static Rational from_double(double value);
  /// A decimal number with an optional exponent.
  static std::optional<Rational> parse(std::string_view text);

  Rational operator+(const Rational& other) const;
  Rational operator-(const Rational& other) const;
  Rational operator*(const Rational& other) const;
  /// `other` is not 0.
  Rational operator/(const Rational& other) const;
  std::strong_ordering operator<=>(const Rational& other) const;
  bool operator==(const Rational& other) const { return (*this <=> other) == 0; }

  Rational power(std::int64_t exponent) const;
  Rational floor() const;
  Rational truncate() const;
  /// To the nearest integer, ties to even.
  Rational round() const;
  Rational round_to_digits(int significant) const;
  Rational numerator() const;
  Rational denominator() const;
  int sign() const;
  /// The size of the number, which the cost of arithmetic follows.
  std::int64_t bits() const;

  /// Nothing unless it is an integer that fits.
  std::optional<std::int64_t> to_integer() const;
  double to_double() const;
  sf::Literal to_literal() const;
  /// "3" or "-1/3".
  std::string to_fraction_text() const;
  /// "-0.125", for a number whose decimal expansion ends.
  std::string to_decimal_text() const;

 private:
  struct Big;
  explicit Rational(Big value);

  std::shared_ptr<const Big> big_;
};

}  // namespace sfjit
