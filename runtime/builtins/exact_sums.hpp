// What the exact sums of products share. They are taken in 32-bit lanes, over stretches so short
// that none can overflow, and then either stored as they are or added to 64-bit totals.
#pragma once

#include "runtime/builtins/simd.hpp"

namespace sfjit::builtins::SFJIT_ISA {

/// One half of the lanes of two vectors, taken in turn.
template <int half, class V>
V zip(V a, V b) {
  constexpr int count = sizeof a / sizeof a[0];
  return [&]<int... lane>(Indices<lane...>) -> V {
    return __builtin_shufflevector(a, b, (half * count / 2 + lane / 2 + lane % 2 * count)...);
  }(indices_below<count>());
}

/// An operand of a sum of products. Among codes, the floor makes -32768 read as -32767.
struct Factor : sf_view {
  int64_t floor;

  int16_t read(int16_t element) const { return max(element, static_cast<int16_t>(floor)); }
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

  /// The first `count` lanes of each row's vectors, to adjacent columns. Wide sums are shifted left
  /// first.
  template <class Codes, size_t rows, size_t vectors>
  [[gnu::always_inline]] void put(Mode mode, int64_t row, int64_t column,
                                  const PairSums<Codes> (&sums)[rows][vectors], int64_t count,
                                  int shift = 0) const {
    using Ints = Pairs<Codes>;
    constexpr int64_t width = sizeof(Ints) / 4, all = width * vectors;
    const int64_t at = row * wide_.stride[0] + column * wide_.stride[1];
    const auto for_each = [&]<class T>(T* first, auto visit) {
      for (size_t r = 0; r < rows; ++r) {
        for (size_t v = 0; v < vectors; ++v)
          visit(first + at + r * wide_.stride[0] + v * width, sums[r][v].totals());
      }
    };
    if (count < all || wide_.stride[1] != 1) {
      for (size_t r = 0; r < rows; ++r) {
        int32_t part[all];
        for (size_t v = 0; v < vectors; ++v) set(part + v * width, sums[r][v].totals());
        put_each(mode, at + r * wide_.stride[0], part, min(count, all), shift);
      }
      return;
    }
    auto* const ints = row_of<int32_t>(narrow_, 0, 0);
    auto* const longs = row_of<int64_t>(wide_, 0, 0);
    using Longs = Vector<int64_t, width>;
    switch (mode) {
      case Mode::first_narrow: return for_each(ints, [](auto* to, Ints own) { set(to, own); });
      case Mode::further_narrow: return for_each(ints, [](auto* to, Ints own) { add(to, own); });
      case Mode::first_wide:
        return for_each(longs, [=](auto* to, Ints own) {
          set(to, __builtin_convertvector(own, Longs) << shift);
        });
      case Mode::further_wide:
        return for_each(longs, [=](auto* to, Ints own) {
          add(to, __builtin_convertvector(own, Longs) << shift);
        });
    }
  }

  /// Moves the narrow sums so far to the wide ones.
  void widen(int64_t rows, int64_t columns) const {
    for (int64_t row = 0; row < rows; ++row) {
      const int32_t* const from = row_of<int32_t>(narrow_, row, 0);
      int64_t* const to = row_of<int64_t>(wide_, row, 0);
      for (int64_t column = 0; column < columns; ++column)
        to[column * wide_.stride[1]] = from[column * wide_.stride[1]];
    }
  }

 private:
  template <class V>
  static void set(void* to, V values) {
    copy_bytes(to, &values, sizeof values);
  }
  template <class V>
  static void add(void* to, V values) {
    V before;
    copy_bytes(&before, to, sizeof before);
    set(to, before + values);
  }

  [[gnu::noinline]] void put_each(Mode mode, int64_t at, const int32_t* sums, int64_t count,
                                  int shift) const {
    for (int64_t lane = 0; lane < count; ++lane, at += wide_.stride[1]) {
      if (mode <= Mode::further_narrow) {
        int32_t& total = row_of<int32_t>(narrow_, 0, 0)[at];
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
