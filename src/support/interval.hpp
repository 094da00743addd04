// Interval arithmetic on integers. Nothing here wraps: the caller decides what overflow means.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sfjit {

/// Wide enough for the product of two ints.
using Wide = __int128_t;

/// The values that an int may take, both ends included. By default, all of them.
struct Interval {
  Wide low = INT64_MIN, high = INT64_MAX;

  static constexpr Interval of(Wide value) { return {value, value}; }
  static constexpr Interval up_to(Wide magnitude) { return {-magnitude, magnitude}; }
  /// The range of a signed integer type.
  static constexpr Interval of_bits(int bits) {
    return {-(Wide{1} << (bits - 1)), (Wide{1} << (bits - 1)) - 1};
  }

  bool empty() const { return low > high; }
  bool is_point() const { return low == high; }
  bool contains(Wide value) const { return low <= value && value <= high; }
  bool within(const Interval& outer) const { return outer.low <= low && high <= outer.high; }
  Wide width() const { return high - low; }
  Wide magnitude() const { return std::max(-low, high); }

  Interval operator-() const { return {-high, -low}; }
  Interval operator+(const Interval& other) const { return {low + other.low, high + other.high}; }
  Interval operator-(const Interval& other) const { return *this + -other; }
  Interval operator*(const Interval& other) const;
  Interval operator>>(Wide count) const { return {low >> count, high >> count}; }
  Interval hull(const Interval& other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  Interval meet(const Interval& other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  bool operator==(const Interval&) const = default;
};

Interval absolute(const Interval& a);
Interval maximum(const Interval& a, const Interval& b);
Interval minimum(const Interval& a, const Interval& b);
/// Of a division that floors. A divisor of 0 counts as 1.
Interval quotient(const Interval& a, const Interval& b);
Interval remainder(const Interval& a, const Interval& b);
Interval bitwise_and(const Interval& a, const Interval& b);
/// It holds for an exclusive or too.
Interval bitwise_or(const Interval& a, const Interval& b);
/// A count outside 0..63 shifts every bit out.
Interval shifted_left(const Interval& a, const Interval& count);
Interval shifted_right(const Interval& a, const Interval& count);
/// Of the magnitude.
Interval bit_length(const Interval& a);
/// Of the root's floor. A negative value counts as 0.
Interval square_root(const Interval& a);

}  // namespace sfjit
