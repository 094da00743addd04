// Numbers on the host: exact literals, and scalars and arrays that are 4 to 16 bits wide.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace sf {

/// The largest sf16 code. The range is symmetric, so -32768 is no code.
inline constexpr int max_code = 32767;

using Shape = std::vector<std::int64_t>;

/// A host number, kept exactly enough to quantize it and to compare it with any code.
class Literal {
 public:
  Literal() = default;
  Literal(double value);
  template <std::integral T>
  Literal(T value) : Literal(whole(static_cast<std::int64_t>(value), std::same_as<T, bool>)) {
    if constexpr (std::unsigned_integral<T> && sizeof(T) == sizeof(std::int64_t)) {
      if (integer_ < 0) *this = Literal(static_cast<double>(value));
    }
  }

 private:
  friend struct Internals;
  static Literal whole(std::int64_t value, bool is_bool);

  enum class Kind : std::uint8_t { boolean, integer, real, nan };
  Kind kind_ = Kind::integer;
  bool inexact_ = false;         // whether the floor below dropped anything
  std::int32_t half_codes_ = 0;  // floor(value * 65536), held within +-2^20
  std::int64_t integer_ = 0;
  double approximation_ = 0;  // for messages only
};

/// Exactly `numerator / denominator`.
Literal fraction(std::int64_t numerator, std::int64_t denominator);
/// Exactly the number that the text spells, such as "0.1" or "-2.5e-3".
Literal decimal(std::string_view text);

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
