// How the dot lays out its workspace. The passes reserve `bytes`, and the helpers use the offsets,
// which count int16s.
#pragma once

#include <stdint.h>

namespace sfjit::builtins {

inline constexpr int64_t widest_vector = 32;

/// For sf_dot of (m, k) by (k, n). The dot by rows needs less: four vectors for each of a column's.
struct DotWorkspace {
  /// The vectors in a step of the panel: b's magnitudes, signs, their opposites, and zeros.
  static constexpr int64_t vectors_in_a_step = 4;
  /// Whole vectors are written past the end of a row of `a`.
  static constexpr int64_t overhang = widest_vector;

  int64_t m, k, width = widest_vector;

  int64_t panel = 0;
  int64_t unit_lanes = panel + k * vectors_in_a_step * width;
  int64_t doubled = unit_lanes + k * width;
  int64_t row_weights = doubled + 2 * (m * k + overhang);
  int64_t choices = row_weights + 2 * m;
  int64_t unit_steps = choices + m * k + overhang;
  int64_t bytes = 2 * (unit_steps + k);
};

}  // namespace sfjit::builtins
