// The ways in which the passes can compile an op, for `explain` and the fuzzer's coverage.
#pragma once

#include <array>
#include <cstdint>

#include "ir/ir.hpp"

namespace sfjit::loops {

// A slow path comes with advice.
// clang-format off
#define SFJIT_PATHS(PATH)                                                                          \
  PATH(rerolled,        "repeated steps, rolled into a loop", "")                                  \
  PATH(induction,       "a carry that is computed from the trip's number", "")                     \
  PATH(sunk_loop,       "its carries stay in registers", "")                                       \
  PATH(promoted_tiles,  "its carries stay in registers, a few vectors each", "")                   \
  PATH(narrow_recurrence, "in 32-bit lanes, for as long as its carries stay small", "")            \
  PATH(headroom,        "a loop runs in 16-bit lanes for as long as its data are small", "")       \
  PATH(scalarized,      "its few wide carries are scalars", "")                                    \
  PATH(guarded,         "bounds that no line mentions are checked once for each program", "")      \
  PATH(checked_box,     "checked at the tile's corners each time", "")                             \
  PATH(checked_lanes,   "checked lane by lane where it may be out of bounds",                      \
       "let its mask or its sf.where compare the offset itself, or each index alone")              \
  PATH(assumed_apart,   "a launch whose buffers partly overlap takes a slower version", "")        \
  PATH(scalar_access,   "one element", "")                                                         \
  PATH(broadcast,       "one element for each vector", "")                                         \
  PATH(contiguous,      "contiguous", "")                                                          \
  PATH(strided,         "a short stride, by shuffles", "")                                         \
  PATH(patterned,       "a fixed pattern, by shuffles", "")                                        \
  PATH(interleaved,     "interleaved with its neighbours, by shuffles", "")                        \
  PATH(clamped,         "contiguous between the limits of its clamp", "")                          \
  PATH(wrapped,         "contiguous until it wraps around", "")                                    \
  PATH(windowed,        "picked from a few whole vectors", "")                                     \
  PATH(lane_by_lane,    "a few lanes, one by one", "")                                             \
  PATH(masked,          "masked lane by lane", "")                                                 \
  PATH(in_place,        "in place, by a sum or a helper", "")                                            \
  PATH(transposed,      "copied through scratch, transposing if need be",                          \
       "if the stride of the last axis is 1, say so with a constant")                              \
  PATH(lookup,          "a gather at offsets that depend on data", "")                             \
  PATH(table_lookup,    "a gather that cannot be out of bounds, with no checks", "")               \
  PATH(gather,          "a gather",                                                                \
       "an offset that steps by a small constant along the last axis is loaded by whole vectors")  \
  PATH(scatter,         "a scatter",                                                               \
       "stores are by whole vectors where they, or several in a row, leave no gaps")               \
  PATH(live_box,        "its loop runs over the live lanes only", "")                              \
  PATH(joined_rows,     "its loop runs over the rows as one", "")                                  \
  PATH(row_by_row,      "its loop runs over one quotient at a time", "")                           \
  PATH(lane_reduction,  "accumulated in vectors, and then across their lanes", "")                 \
  PATH(axis_reduction,  "accumulated in registers, one output in each lane", "")                   \
  PATH(ordered_sum,     "a saturating sum, in order",                                              \
       "give it 16 rows or more, or sum sf.to_code of the values")                                 \
  PATH(row_sums,        "saturating sums, side by side", "")                                       \
  PATH(scan,            "running sums, a vector at a time", "")                                    \
  PATH(dot,             "the precompiled dot", "")                                                 \
  PATH(contraction,     "a sum in a block of registers, one output in each lane", "")              \
  PATH(lane_contraction, "a sum in a block of registers, and then across their lanes", "")         \
  PATH(scalar_contraction, "a sum in a block of scalar registers", "")                             \
  PATH(dot_contraction, "a sum in a block of scalar registers, by dual or vector multiply-adds", "") \
  PATH(delay_line,      "neighbours in its delay lines share a register", "")                      \
  PATH(staged,          "copied to scratch once, for all the terms that read it", "")              \
  PATH(packed,          "packed ahead, in the order in which a sum takes it", "")                  \
  PATH(packed_once,     "packed once, while compiling", "")                                        \
  PATH(paired_products, "products that are added in pairs", "")                                    \
  PATH(high_half,       "the high half of a product, in 16-bit lanes", "")                         \
  PATH(bounded_weights, "in 32-bit lanes, if its weights are small enough", "")                    \
  PATH(split_sum,       "a wide sum, in two parts of 32 bits", "")                                 \
  PATH(wide_lanes,      "in 64-bit lanes",                                                         \
       "ints whose range is known to fit 32 bits are twice as fast; a clamp gives one a range")    \
  PATH(index_division,  "a division of an index, once for each vector", "")                        \
  PATH(constant_division, "a division by a constant", "")                                          \
  PATH(real_division,   "a division through doubles", "")                                          \
  PATH(lane_division,   "a division lane by lane",                                                 \
       "a dividend that is known to fit 32 bits is divided in vectors")                            \
  PATH(tabulated,       "what each trip needs of its scalars is prepared once", "")                \
  PATH(joined_programs, "its programs are small, so several run side by side", "")                 \
  PATH(split_function,  "the kernel is long, so it is split into functions", "")
// clang-format on

#define SFJIT_PATH(name, ...) name,
enum class Path : std::uint8_t { SFJIT_PATHS(SFJIT_PATH) };
#undef SFJIT_PATH

struct PathInfo {
  const char *name, *description, *advice;
};

#define SFJIT_PATH(name, description, advice) PathInfo{#name, description, advice},
inline constexpr std::array path_table{SFJIT_PATHS(SFJIT_PATH)};
#undef SFJIT_PATH
#undef SFJIT_PATHS

inline const PathInfo& info(Path path) { return path_table[static_cast<std::size_t>(path)]; }

/// The others are for Cortex-M alone.
constexpr bool is_taken_on_hosts(Path path) {
  return path != Path::scalar_contraction && path != Path::dot_contraction &&
         path != Path::delay_line;
}

struct Note {
  ir::ValueId op;  // ir::no_value for the whole kernel
  Path path;

  auto operator<=>(const Note&) const = default;
};

}  // namespace sfjit::loops
