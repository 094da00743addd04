// What the exact sums of products share. They are taken in 32-bit lanes, over stretches so short
// that none can overflow, and then either stored as they are or added to 64-bit totals.
#pragma once

#include <utility>

#include "runtime/builtins/simd.hpp"

namespace sfjit::builtins::SFJIT_ISA {

/// One half of the lanes of two vectors, taken in turn.
template <int half, class V>
V zip(V a, V b) {
  constexpr int count = sizeof a / sizeof a[0];
  return [&]<int... lane>(std::integer_sequence<int, lane...>) -> V {
    return __builtin_shufflevector(a, b, (half * count / 2 + lane / 2 + lane % 2 * count)...);
  }(std::make_integer_sequence<int, count>());
}

/// An operand of a sum of products. Among codes, the floor makes -32768 read as -32767.
struct Factor : sf_view {
  int64_t floor;

  int16_t read(int16_t element) const { return std::max(element, static_cast<int16_t>(floor)); }
  template <class Codes>
  Codes read(Codes elements) const {
    return maximum(elements, splat<Codes>(static_cast<int16_t>(floor)));
  }
};

/// Where the sums of one stretch go. The two views have the same strides.
class Totals {
 public:
  enum class Mode { first_narrow, further_narrow, first_wide, further_wide };

  Totals(const sf_view& wide, const sf_view& narrow) : wide_(wide), narrow_(narrow) {}

  /// The first `count` lanes of some vectors, to adjacent columns. Wide sums are shifted left
  /// first.
  template <class Ints, std::size_t vectors>
  [[gnu::always_inline]] void put(Mode mode, int64_t row, int64_t column,
                                  const Ints (&sums)[vectors], int64_t count, int shift = 0) const {
    constexpr int64_t width = sizeof(Ints) / 4, all = width * vectors;
    const int64_t at = row * wide_.stride[0] + column * wide_.stride[1];
    const bool is_whole = count >= all && wide_.stride[1] == 1;
    std::int32_t part[all];
    const bool is_direct = is_whole && mode <= Mode::further_narrow;
    std::int32_t* const ints = is_direct ? row_of<std::int32_t>(narrow_, 0, 0) + at : part;
    for (std::size_t vector = 0; vector < vectors; ++vector) {
      Ints total{};
      if (is_direct && mode == Mode::further_narrow)
        std::memcpy(&total, ints + vector * width, sizeof total);
      total += sums[vector];
      std::memcpy(ints + vector * width, &total, sizeof total);
    }
    if (is_direct) return;
    if (!is_whole) return put_each(mode, at, part, std::min(count, all), shift);
    int64_t* const longs = row_of<int64_t>(wide_, 0, 0) + at;
    for (int64_t lane = 0; lane < all; ++lane)
      longs[lane] = (int64_t{part[lane]} << shift) + (mode == Mode::further_wide ? longs[lane] : 0);
  }

  /// Moves the narrow sums so far to the wide ones.
  void widen(int64_t rows, int64_t columns) const {
    for (int64_t row = 0; row < rows; ++row) {
      const std::int32_t* const from = row_of<std::int32_t>(narrow_, row, 0);
      int64_t* const to = row_of<int64_t>(wide_, row, 0);
      for (int64_t column = 0; column < columns; ++column)
        to[column * wide_.stride[1]] = from[column * wide_.stride[1]];
    }
  }

 private:
  [[gnu::noinline]] void put_each(Mode mode, int64_t at, const std::int32_t* sums, int64_t count,
                                  int shift) const {
    for (int64_t lane = 0; lane < count; ++lane, at += wide_.stride[1]) {
      if (mode <= Mode::further_narrow) {
        std::int32_t& total = row_of<std::int32_t>(narrow_, 0, 0)[at];
        total = sums[lane] + (mode == Mode::further_narrow ? total : 0);
      } else {
        int64_t& total = row_of<int64_t>(wide_, 0, 0)[at];
        total = (int64_t{sums[lane]} << shift) + (mode == Mode::further_wide ? total : 0);
      }
    }
  }

  const sf_view wide_, narrow_;
};

}  // namespace sfjit::builtins::SFJIT_ISA
