// Every limit that a user can meet. docs/limits.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sfjit/number.hpp"

namespace sfjit::limits {

// The device's.
inline constexpr int rank = 3;
inline constexpr std::int64_t block_lanes = 1024;
inline constexpr std::int64_t value_lanes = 16384;
inline constexpr std::int64_t grid_axis = 65535;
inline constexpr std::int64_t shared_bytes = 32 << 10;
inline constexpr std::int64_t buffer_elements = sf::max_buffer_size;
inline constexpr std::int64_t table_entries = 65536;

// These keep a mistake from taking the host's time or memory.
inline constexpr std::size_t source_bytes = 4 << 20;
inline constexpr std::size_t ir_bytes = 32 << 20;
inline constexpr int nesting = 100;
inline constexpr int recursion = 200;
inline constexpr std::int64_t evaluation_steps = 20'000'000;
inline constexpr std::size_t collection_items = 1 << 20;
inline constexpr int exact_number_bits = 8192;
inline constexpr std::size_t kernel_ops = 100'000;
inline constexpr std::size_t kernel_parameters = 1024;
inline constexpr std::size_t label_bytes = 256;
inline constexpr int loop_depth = 32;
inline constexpr std::int64_t scratch_bytes = 256 << 20;
/// Of a constant that the back end may read, and of an operand that it works out from such.
inline constexpr std::int64_t known_elements = 1 << 22;
inline constexpr std::size_t pipeline_steps = 16384, pipeline_buffers = 32768, pipeline_ports = 256;
/// For each of its file, its state and its arena.
inline constexpr std::int64_t pipeline_bytes = 1 << 30;
inline constexpr std::size_t pipeline_manifest_bytes = 64 << 20;
/// Of the values whose relations a proof records: in all, and for a launch with no feedback.
inline constexpr std::int32_t feedback_values = 1 << 25, linear_values = 1 << 18;
/// Of those that it keeps of a loop whose trips repeat.
inline constexpr std::int32_t feedback_window = 1 << 21;

// What a kernel keeps. Beyond these, the one that was used longest ago goes.
inline constexpr std::size_t specializations = 256;
inline constexpr std::size_t tunings = 65536;

}  // namespace sfjit::limits
