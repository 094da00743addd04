// The ways in which the vector emitter can lower an op, for `explain` and the fuzzer's coverage.
#pragma once

#include <array>
#include <cstdint>

#include "ir/ir.hpp"

namespace sfjit::emit {

// clang-format off
#define SFJIT_PATHS(PATH)                                                                  \
  PATH(scalar,             "scalar arithmetic")                                            \
  PATH(affine,             "affine, so it needs no lanes")                                 \
  PATH(corner_mask,        "a mask decided at the tile's corners")                         \
  PATH(fused,              "fused")                                                        \
  PATH(narrow_ints,        "fused, in lanes narrower than 64 bits")                        \
  PATH(constant_division,  "fused, as a division by a constant")                           \
  PATH(general_division,   "a division lane by lane")                                      \
  PATH(scalar_access,      "one element")                                                  \
  PATH(contiguous,         "contiguous")                                                   \
  PATH(unit_stride_check,  "contiguous if its stride is 1, and otherwise strided")         \
  PATH(row_broadcast,      "one element for each row")                                     \
  PATH(strided,            "strided, through scratch")                                     \
  PATH(gather,             "a gather")                                                     \
  PATH(scatter,            "a scatter")                                                    \
  PATH(lane_mask,          "masked lane by lane")                                          \
  PATH(selected_other,     "its dead lanes are filled in the loop")                        \
  PATH(kept_copy,          "copied, since a store comes before its last use")              \
  PATH(overlap_check,      "checked for overlap with the loads of its loop")               \
  PATH(rearranged,         "an operand is rearranged through scratch")                     \
  PATH(ragged_loop,        "its loop ends in a partial vector")                            \
  PATH(joined_rows,        "its loop runs over the rows as one")                           \
  PATH(paired_rows,        "its loop takes several rows in each vector")                   \
  PATH(unmasked_loop,      "its loop has a second version, for whole tiles")               \
  PATH(reduction,          "a precompiled reduction")                                      \
  PATH(dot,                "the precompiled dot")                                          \
  PATH(scalar_carry,       "a scalar carry")                                               \
  PATH(affine_carry,       "a carry that stays affine")                                    \
  PATH(tile_carry,         "a carry in scratch")                                           \
  PATH(split_function,     "the kernel is long, so it is split into functions")
// clang-format on

#define SFJIT_PATH(name, description) name,
enum class Path : std::uint8_t { SFJIT_PATHS(SFJIT_PATH) };
#undef SFJIT_PATH

struct PathInfo {
  const char* name;
  const char* description;
};

#define SFJIT_PATH(name, description) PathInfo{#name, description},
inline constexpr std::array path_table{SFJIT_PATHS(SFJIT_PATH)};
#undef SFJIT_PATH
#undef SFJIT_PATHS

inline const PathInfo& info(Path path) { return path_table[static_cast<std::size_t>(path)]; }

struct Note {
  ir::ValueId op;  // ir::no_value for the whole kernel
  Path path;
  int loop = -1;  // the fused loop that holds the op
};

}  // namespace sfjit::emit
