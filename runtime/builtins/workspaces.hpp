// How each dot lays out its workspace. The passes reserve `bytes`, and the helpers use the offsets,
// which count int16s.
#pragma once

#include <stdint.h>

namespace sfjit::builtins {

inline constexpr int64_t widest_vector = 32;
/// The steps of an int dot that are packed at a time.
inline constexpr int64_t packed_depth = 256;
/// The greatest stride between the outputs of a sliding dot.
inline constexpr int64_t longest_hop = 8;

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

/// For sf_int_dot with an (m, n) result: the rows of `a`, the panels of `b`, and two for the bytes
/// of a panel. Factors of more than 16 bits also need their digits.
struct IntDotWorkspace {
  static constexpr int64_t digits_in_an_int = 4;

  int64_t m, n;
  bool has_digits;
  int64_t panels = m * packed_depth;
  int64_t byte_panels = panels + (n / widest_vector + 1) * widest_vector * packed_depth;
  int64_t a_digits = byte_panels + 2 * widest_vector * packed_depth;
  int64_t b_digits = a_digits + digits_in_an_int * m * packed_depth;
  int64_t bytes = 2 * (has_digits ? b_digits + digits_in_an_int * n * packed_depth : a_digits);
};

/// What sf_int_dot keeps of a factor with this many rows or columns: the number of parts that are
/// ready, and then the parts. Each has `packed_depth` steps, after a bound on its sums of squares.
struct KeptPacking {
  static constexpr int64_t header = widest_vector, most_elements = 160 << 10;

  int64_t lines;
  int64_t part =
      header + (lines + widest_vector - 1) / widest_vector * widest_vector * packed_depth;
  int64_t most_parts = most_elements / part;

  int64_t size(int64_t parts) const { return header + parts * part; }
};

/// For sf_sliding_dot with n outputs in a row: the steps, then the pairs of samples.
struct SlidingDotWorkspace {
  static constexpr int64_t step_bytes = 32;

  int64_t n;

  int64_t pairs = step_bytes / 2 * packed_depth;
  int64_t bytes = 2 * (pairs + 4 * packed_depth + 2 * (longest_hop + 1) * (n + 2 * widest_vector));
};

}  // namespace sfjit::builtins
