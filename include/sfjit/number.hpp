// Numbers on the host: exact literals, and scalars and arrays that are 4 to 16 bits wide.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sf {

/// The largest sf16 code. The range is symmetric, so -32768 is no code.
inline constexpr int max_code = 32767;
/// The most elements that a buffer of a launch may have.
inline constexpr std::int64_t max_buffer_size = std::int64_t{1} << 28;

using Shape = std::vector<std::int64_t>;

/// What a buffer or a shared tile holds. A load of any of the ints gives a 64-bit int.
enum class ElementType : std::uint8_t { sf16, int16, int32, int64 };

const char* to_string(ElementType type);
constexpr int size_in_bytes(ElementType type) {
  return type == ElementType::int64 ? 8 : type == ElementType::int32 ? 4 : 2;
}

namespace detail {

/// Whether an integer keeps its value as a `To`.
template <class To, class From>
constexpr bool fits(From value) {
  const auto narrowed = static_cast<To>(value);
  return static_cast<From>(narrowed) == value && (narrowed > To{}) == (value > From{});
}

}  // namespace detail

/// A host number, kept exactly enough to quantize it and to compare it with any code.
class Literal {
 public:
  Literal() = default;
  Literal(double value);
  template <std::integral T>
  Literal(T value) : Literal(whole(static_cast<std::int64_t>(value), std::same_as<T, bool>)) {
    if (!detail::fits<std::int64_t>(value)) *this = Literal(static_cast<double>(value));
  }

 private:
  friend struct Internals;
  static Literal whole(std::int64_t value, bool is_bool);

  enum class Kind : std::uint8_t { boolean, integer, real, nan, fixed };
  Kind kind_ = Kind::integer;
  bool inexact_ = false;         // whether the floor below dropped anything
  std::int32_t half_codes_ = 0;  // floor(value * 65536), held within +-2^20
  std::int64_t integer_ = 0;
  double approximation_ = 0;  // the nearest double, or what `fixed` rounded
  std::int8_t residue_ = 0;   // the sign of what that leaves out
};

/// Exactly `numerator / denominator`.
Literal fraction(std::int64_t numerator, std::int64_t denominator);
/// The same for numbers of any size, as `decimal` reads them.
Literal fraction(std::string_view numerator, std::string_view denominator);
/// Exactly the number that the text spells, such as "0.1" or "-2.5e-3".
Literal decimal(std::string_view text);

/// The int `value * 2^shift`, rounded half to even. It remembers the real, so that an accuracy
/// report counts the rounding.
Literal fixed(const Literal& value, int shift);
std::vector<Literal> fixed(std::span<const double> values, int shift);
/// The int of what `fixed` gave, and the real that it stands for.
std::int64_t rounded(const Literal& fixed);
double unrounded(const Literal& fixed);

/// One sfN value: a code within +-(2^(N-1) - 1), at the scale 2^(N-1).
class Scalar {
 public:
  Scalar() = default;
  /// Quantizes, through the policy.
  explicit Scalar(const Literal& value, int bits = 16);
  /// A code out of range is clamped, and is an overflow through the policy.
  static Scalar from_code(std::int64_t code, int bits = 16);

  std::int16_t code() const { return code_; }
  int bits() const { return bits_; }
  double value() const;
  /// The same value in more bits.
  Scalar widen(int bits = 16) const;

 private:
  std::int16_t code_ = 0;
  int bits_ = 16;
};

/// The shortest decimal that quantizes to the same sf16 code.
std::string to_string(const Scalar& scalar);

/// Turns a run of numbers into codes, so that the policy hears of each kind of event once.
class Quantizer {
 public:
  explicit Quantizer(int bits = 16);

  std::int16_t quantize(const Literal& value);
  /// Holds a code within the range.
  std::int16_t clamp(std::int64_t code);
  /// Raises or warns, with the index of each kind's first number. `source` starts the message.
  void apply_policy(std::string_view source = {}) const;

 private:
  struct Tally {
    std::size_t count = 0;
    std::string first;
  };

  template <class Quantized>
  void note(const Quantized& result, const char* what, const Literal& number);

  int bits_;
  std::size_t size_ = 0;
  std::array<Tally, 4> tallies_;
};

/// sfN values in host memory. Kernels run on buffers: see Device::upload.
class HostArray {
 public:
  /// Quantizes, through the policy. Without a shape, the array is flat.
  static HostArray from_values(std::span<const double> values, int bits = 16,
                               const Shape& shape = {});
  static HostArray from_codes(std::span<const std::int16_t> codes, int bits = 16,
                              const Shape& shape = {});

  const std::vector<std::int16_t>& codes() const { return codes_; }
  std::vector<double> values() const;
  const Shape& shape() const { return shape_; }
  int bits() const { return bits_; }
  /// The same values in more bits.
  HostArray widen(int bits = 16) const;

 private:
  HostArray(std::size_t size, int bits, const Shape& shape);

  std::vector<std::int16_t> codes_;
  Shape shape_;
  int bits_;
};

}  // namespace sf
