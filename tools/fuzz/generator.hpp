// Makes valid kernels and launches, aimed at what the fast path takes for granted.
#pragma once

#include <cstdint>

#include "tools/fuzz/case.hpp"
#include "tools/fuzz/random.hpp"

namespace sfjit::fuzz {

/// Chances are in percent.
struct GeneratorLimits {
  int launches = 10;         // for each kernel
  int most_statements = 14;  // in a usual kernel; each makes a few ops
  int long_statements = 90;  // in a kernel long enough to be split into functions
  int long_chance = 1;
  int deepest_nesting = 3;         // of predicates and loops together
  int most_trips = 4;              // of a loop
  int crowded_loop_chance = 12;    // of a loop with dozens of carries
  std::int64_t usual_lanes = 600;  // in a usual tile
  int huge_chance = 2;             // of a tile at or near the device's limit
  int most_programs = 8;
  int small_programs_chance = 6;   // of a kernel that is one short filter or recurrence
  int small_programs_lanes = 700;  // at most, in its grid
  int codec_chance = 15;           // of a kernel like a codec's inner loop
  int headroom_chance = 70;        // of its data being at the bounds of 16-bit lanes
  int thread_style_chance = 30;
  int independent_chance = 20;   // of a kernel whose programs keep to their own elements
  int idiom_chance = 40;         // of a kernel that is built around idioms
  int sum_chance = 30;           // of one that is built around a sum
  int bounds_chance = 30;        // of its data being at the bounds of 32-bit sums
  int int_memory_chance = 45;    // of a kernel some of whose buffers may hold ints
  int unguarded_chance = 3;      // of an arbitrary offset or divisor with nothing to keep it legal
  int short_buffer_chance = 22;  // of a launch with a buffer too short for the kernel
  int overlap_chance = 30;       // of a launch whose buffers overlap
  int proofs = 1;                // of each kernel's launches, how many get ranges
  int range_chance = 70;         // of each of their buffers and sf16 scalars
  int int_range_chance = 12;     // of each int, which puts indices, shifts and trips in doubt
};

MemoryBlock generate_memory(Random& random, ElementType type, std::int64_t size);

/// The same case for a seed and an index, however a run is spread over jobs and shards.
Case generate(std::uint64_t seed, std::uint64_t index, const GeneratorLimits& limits = {});

}  // namespace sfjit::fuzz
