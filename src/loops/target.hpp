#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace sfjit::loops {

/// No vector is narrower than this.
inline constexpr int fewest_lanes = 8;

/// x86 interleaves and packs within each 128 bits. This is the lane of a vector of codes that goes
/// to lane `at` of its low (0) or high (1) widened half.
constexpr int lane_in_half(int half, int at) { return at / 4 * 8 + half * 4 + at % 4; }

/// What the passes need to know about the processor.
struct Target {
  int lanes = 8;  // codes in its widest register
  /// Whether it has mask registers: selects and partial stores are then one instruction.
  bool has_masks = false;
  /// Whether it can permute bytes by a vector of indices, and give lanes the signs of others at
  /// widths below 32 lanes.
  bool has_ssse3 = false;

  /// The width of the vectors that a loop of this many lanes runs in.
  int lanes_for(std::int64_t extent) const {
    const auto covering = std::bit_ceil(static_cast<std::uint64_t>(extent));
    return static_cast<int>(std::clamp<std::uint64_t>(covering, fewest_lanes, lanes));
  }
};

}  // namespace sfjit::loops
