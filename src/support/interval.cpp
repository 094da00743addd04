#include "support/interval.hpp"

#include <bit>

#include "support/wrapping.hpp"

namespace sfjit {

Interval Interval::operator*(const Interval& other) const {
  const auto [least, most] =
      std::minmax({low * other.low, low * other.high, high * other.low, high * other.high});
  return {least, most};
}

Interval absolute(const Interval& a) {
  return {std::max<Wide>({0, a.low, -a.high}), a.magnitude()};
}

Interval maximum(const Interval& a, const Interval& b) {
  return {std::max(a.low, b.low), std::max(a.high, b.high)};
}

Interval minimum(const Interval& a, const Interval& b) {
  return {std::min(a.low, b.low), std::min(a.high, b.high)};
}

Interval quotient(const Interval& a, const Interval& b) {
  if (b.low < 0) return Interval::up_to(a.magnitude());
  const auto by = [](Wide x, Wide y) -> Wide {
    return floor_div(static_cast<std::int64_t>(x), static_cast<std::int64_t>(std::max<Wide>(y, 1)));
  };
  return {std::min(by(a.low, b.low), by(a.low, b.high)),
          std::max(by(a.high, b.low), by(a.high, b.high))};
}

Interval remainder(const Interval& a, const Interval& b) {
  const Interval any{std::min<Wide>(0, b.low + 1), std::max<Wide>(0, b.high - 1)};
  return a.low >= 0 ? Interval{any.low, std::min(any.high, a.high)} : any;
}

Interval bitwise_and(const Interval& a, const Interval& b) {
  if (a.low < 0 && b.low < 0) return bitwise_or(a, b);
  return {0, std::min(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
}

Interval bitwise_or(const Interval& a, const Interval& b) {
  const Interval both = a.hull(b);
  const auto widest = static_cast<std::uint64_t>(std::max(-both.low - 1, both.high));
  const Wide top = Wide{1} << std::bit_width(widest);
  return {both.low >= 0 ? 0 : -top, top - 1};
}

Interval shifted_left(const Interval& a, const Interval& count) {
  const Interval kept = count.meet({0, 63});
  if (kept.empty()) return Interval::of(0);
  const Interval shifted = a * Interval{Wide{1} << kept.low, Wide{1} << kept.high};
  return kept == count ? shifted : shifted.hull(Interval::of(0));
}

Interval shifted_right(const Interval& a, const Interval& count) {
  const Wide least = std::clamp<Wide>(count.low, 0, 63),
             most = count.within({0, 63}) ? count.high : 63;
  return (a >> least).hull(a >> most);
}

Interval bit_length(const Interval& a) {
  const auto length = [](Wide size) { return std::bit_width(static_cast<std::uint64_t>(size)); };
  return {length(absolute(a).low), length(absolute(a).high)};
}

Interval square_root(const Interval& a) {
  Wide root = 0;
  for (Wide bit = Wide{1} << 31; bit > 0; bit /= 2) {
    if ((root + bit) * (root + bit) <= a.high) root += bit;
  }
  return {0, root};
}

}  // namespace sfjit
