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

/// Where the sums of one stretch go. The two views have the same strides.
class Totals {
 public:
  enum class Mode { narrow, first_wide, further_wide };

  Totals(const sf_view& wide, const sf_view& narrow) : wide_(wide), narrow_(narrow) {}

  /// The first `count` lanes of some vectors, to adjacent columns.
  template <class Ints, std::size_t vectors>
  [[gnu::always_inline]] void put(Mode mode, int64_t row, int64_t column,
                                  const Ints (&sums)[vectors], int64_t count) const {
    constexpr int64_t width = sizeof(Ints) / 4, all = width * vectors;
    const int64_t at = row * wide_.stride[0] + column * wide_.stride[1];
    const bool is_whole = count >= all && wide_.stride[1] == 1;
    std::int32_t part[all];
    std::int32_t* const ints =
        is_whole && mode == Mode::narrow ? row_of<std::int32_t>(narrow_, 0, 0) + at : part;
    for (std::size_t vector = 0; vector < vectors; ++vector)
      std::memcpy(ints + vector * width, &sums[vector], sizeof(Ints));
    if (ints != part) return;
    if (!is_whole) return put_each(mode, at, part, std::min(count, all));
    int64_t* const longs = row_of<int64_t>(wide_, 0, 0) + at;
    for (int64_t lane = 0; lane < all; ++lane)
      longs[lane] = part[lane] + (mode == Mode::further_wide ? longs[lane] : 0);
  }

 private:
  [[gnu::noinline]] void put_each(Mode mode, int64_t at, const std::int32_t* sums,
                                  int64_t count) const {
    for (int64_t lane = 0; lane < count; ++lane, at += wide_.stride[1]) {
      int64_t& total = row_of<int64_t>(wide_, 0, 0)[at];
      if (mode == Mode::narrow) {
        row_of<std::int32_t>(narrow_, 0, 0)[at] = sums[lane];
      } else {
        total = sums[lane] + (mode == Mode::further_wide ? total : 0);
      }
    }
  }

  const sf_view wide_, narrow_;
};

}  // namespace sfjit::builtins::SFJIT_ISA
