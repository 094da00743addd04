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

enum class InstructionSet { sse2, ssse3, avx2, avx512, neon };

/// What the passes need to know about the processor.
struct Target {
  InstructionSet set = InstructionSet::sse2;
  /// Codes in its widest register.
  int lanes = set == InstructionSet::avx512 ? 32 : set == InstructionSet::avx2 ? 16 : 8;

  /// Whether it has mask registers: selects and partial stores are then one instruction.
  bool has_masks() const { return set == InstructionSet::avx512; }
  /// Whether it can permute bytes by a vector of indices.
  bool permutes_bytes() const { return set != InstructionSet::sse2; }
  /// Whether it can give the lanes of such a vector the signs of others.
  bool transfers_signs(int width) const {
    return set != InstructionSet::sse2 && set != InstructionSet::neon && width < 32;
  }
  /// Whether it has doubling_high_mul and widening_mul, and not unsigned_high_mul and pair_dot.
  bool has_widening_mul() const { return set == InstructionSet::neon; }

  /// The width of the vectors that a loop of this many lanes runs in.
  int lanes_for(std::int64_t extent) const {
    const auto covering = std::bit_ceil(static_cast<std::uint64_t>(extent));
    return static_cast<int>(std::clamp<std::uint64_t>(covering, fewest_lanes, lanes));
  }
};

}  // namespace sfjit::loops
