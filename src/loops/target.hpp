// The processors that the passes compile for, as data. A pass asks what a target has, and never
// which one it is.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "loops/expr.hpp"

namespace sfjit::loops {

/// The codes in 128 bits. A target that has `shuffles` takes no narrower vector.
inline constexpr int fewest_lanes = 8;
inline constexpr int most_lanes = 32;

/// x86 interleaves and packs within each 128 bits. This is the lane of a vector of codes that goes
/// to lane `at` of its low (0) or high (1) widened half.
constexpr int lane_in_half(int half, int at) { return at / 4 * 8 + half * 4 + at % 4; }

/// The builds of the helpers in runtime/builtins.
enum class HelperSet : std::uint8_t { sse2, avx2, avx512, neon, thumb };

enum Feature : unsigned {
  masks = 1 << 0,            // selects and partial stores are one instruction, and so is `permute`
  byte_permutes = 1 << 1,    // `permute_bytes`
  sign_transfers = 1 << 2,   // `transfer_sign`, on up to 16 lanes
  pair_dots = 1 << 3,        // `pair_dot`, `high_mul` and `unsigned_high_mul`
  fused_pair_dots = 1 << 4,  // `pair_dot_add`
  widening_muls = 1 << 5,    // `widening_mul` and `doubling_high_mul`
  wide_muls = 1 << 6,        // a product of 64-bit lanes is one instruction
  prefetches = 1 << 7,       // are worth their instructions
  shuffles = 1 << 8,         // lanes move within a register, and so may have any width
  floats = 1 << 9,           // `real_div` and `real_sqrt`
  out_of_order = 1 << 10,    // so a chain's latency matters, and not the count of instructions
  predicates = 1 << 11,      // loads and stores take a mask, and `distances`
  scalar_dots = 1 << 12,     // `dot_add`, on `dot_lanes()` codes
  packed_halves = 1 << 13,   // two codes fit a scalar register: `pair`, `half` and `clamped_sub`
};

/// Roughly the cycles that an instruction on whole registers adds to a busy loop.
struct Costs {
  double scalar = 0.2, arithmetic = 0.3, multiply = 0.5;
  double load = 0.4, unaligned_load = 0.5, store = 0.7;
  /// Shuffles of one register: within each 128 bits or across them, of 32-bit words or of codes.
  double near_words = 0.4, near_codes = 0.4, far_words = 0.7, far_codes = 0.7;
  /// Whether each of those takes from two registers for the same cost.
  bool shuffles_two = false;
  /// From one multiply-add to the next that needs its sum.
  double accumulating_latency = 1;
};

struct Target {
  std::string_view name;
  /// What the processor must have, as LLVM spells it.
  std::array<std::string_view, 2> needs;
  HelperSet helpers;
  int lanes;  // codes in its widest register
  int registers;
  unsigned features;
  Costs costs{};
  int word = 64;  // the bits of a scalar register
  /// Of the scratch, and of each tile and table.
  int alignment = 64;

  bool has(Feature feature) const { return (features & feature) != 0; }

  int dot_lanes() const { return std::max(lanes, 2); }

  /// Without shuffles, arithmetic takes whole registers, so fewer lanes are wider ones.
  Element narrowest(int vector_lanes) const {
    return !has(shuffles) && 2 * vector_lanes == lanes ? Element::i32 : Element::i16;
  }

  double registers_for(Type type) const { return type.lanes * bits(type.element) / (16.0 * lanes); }

  /// The width of the vectors that a loop of this many lanes runs in.
  int lanes_for(std::int64_t extent) const {
    const auto covering = std::bit_ceil(static_cast<std::uint64_t>(extent));
    return static_cast<int>(
        std::clamp<std::uint64_t>(covering, std::min(fewest_lanes, lanes), lanes));
  }
};

inline constexpr unsigned host_features = shuffles | floats | out_of_order,
                          dsp_features = scalar_dots | packed_halves,
                          sse2_features = host_features | pair_dots | prefetches,
                          ssse3_features = sse2_features | byte_permutes | sign_transfers,
                          avx512_features = ssse3_features | masks | wide_muls;

/// A processor takes the first row whose needs it meets.
// clang-format off
inline constexpr auto targets = std::to_array<Target>({
  {"helium",      {"mve"},                    HelperSet::thumb,   8,  8, dsp_features | predicates | widening_muls,
   {}, /*word=*/32, /*alignment=*/8},
  {"dsp",         {"dsp"},                    HelperSet::thumb,   1, 14, dsp_features,
   {}, /*word=*/32, /*alignment=*/8},
  {"neon",        {"neon"},                   HelperSet::neon,    8, 32, host_features | byte_permutes | widening_muls,
   {.arithmetic = 0.4, .shuffles_two = true, .accumulating_latency = 2}},
  {"avx512-vnni", {"avx512bw", "avx512vnni"}, HelperSet::avx512, 32, 32, avx512_features | fused_pair_dots,
   {.unaligned_load = 0.9, .shuffles_two = true, .accumulating_latency = 4}},
  {"avx512",      {"avx512bw"},               HelperSet::avx512, 32, 32, avx512_features,
   {.unaligned_load = 0.9, .shuffles_two = true}},
  {"avx2-vnni",   {"avx2", "avxvnni"},        HelperSet::avx2,   16, 16, ssse3_features | fused_pair_dots,
   {.far_codes = 1.7, .accumulating_latency = 4}},
  {"avx2",        {"avx2"},                   HelperSet::avx2,   16, 16, ssse3_features,
   {.far_codes = 1.7}},
  {"ssse3",       {"sse4.2"},                 HelperSet::sse2,    8, 16, ssse3_features,
   {.load = 0.6, .unaligned_load = 0.6}},
  {"sse2",        {},                         HelperSet::sse2,    8, 16, sse2_features,
   {.load = 0.6, .unaligned_load = 0.6, .near_codes = 1.5}},
});
// clang-format on

constexpr const Target& target_named(std::string_view name) {
  return *std::ranges::find(targets, name, &Target::name);
}

}  // namespace sfjit::loops
