// How host numbers become codes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sfjit/number.hpp"

namespace sfjit {

inline constexpr int code_scale = 32768;

// A literal counts halves of a code, because rounding needs to see the halfway point.
inline constexpr int half_code_scale = 2 * code_scale;
inline constexpr int half_code_bound = 1 << 20;

/// `residue` is the sign of the exact value less its approximation.
sf::Literal real_literal(std::int32_t half_codes, bool inexact, double approximation, int residue);

bool is_bool(const sf::Literal& literal);
bool is_integer(const sf::Literal& literal);
/// Whether it is an integer that sf::fixed gave.
bool is_fixed(const sf::Literal& literal);
/// The value of a bool or an integer.
std::int64_t integer_value(const sf::Literal& literal);
double nearest_double(const sf::Literal& literal);
std::string to_string(const sf::Literal& literal);

enum class HostEvent { none, overflow, underflow, invalid };

struct Quantized {
  std::int16_t code = 0;
  HostEvent event = HostEvent::none;
};

/// The exact value times 2^(bits-1), rounded half to even and clamped.
Quantized quantize(const sf::Literal& literal, int bits = 16);
Quantized clamp_code(std::int64_t code, int bits = 16);
/// The number less its sf16 code, in codes. It is 0 for infinity and NaN, which are no reals.
double rounded_off(const sf::Literal& literal, std::int64_t code);

/// The shortest decimal that quantizes to the code.
std::string format_code(std::int16_t code);

/// What became of a number, as in "1.5 is outside the sf16 range and clamps to 0.99997".
std::string describe(const Quantized& result, const std::string& number, int bits = 16);

/// The integers on either side of a literal's value times 32768; equal if that is an integer.
struct CodeBracket {
  std::int64_t floor, ceiling;
};

/// Nothing for NaN.
std::optional<CodeBracket> bracket(const sf::Literal& literal);

/// A factor as `multiplier / 2^shift`.
struct Gain {
  std::int64_t multiplier, shift;
  double rounded_off;  // from the multiplier
};
/// With the longest shift of 0..62 whose multiplier, rounded half to even, is below 65536 in
/// magnitude. Nothing if there is none.
std::optional<Gain> as_gain(const sf::Literal& factor);

}  // namespace sfjit
