#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace sfjit::loops {

/// No vector is narrower than this.
inline constexpr int fewest_lanes = 8;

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
