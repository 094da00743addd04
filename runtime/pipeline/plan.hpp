// Where each buffer of a pipeline lies during a call, and what is cleared and copied. The JIT and a
// library follow the same plan.
#pragma once

#include <span>

#include "runtime/pipeline/definition.hpp"

namespace sfjit::pipeline {

/// A temporary's place. One that is returned whole lies in the caller's output.
struct Home {
  std::optional<std::size_t> output{};
  std::int64_t offset = 0;         // otherwise, in the arena
  std::int64_t shared_offset = 0;  // the same, in a call that threads share
};

/// Some runs of a temporary's bytes, evenly spaced, as the padding of an image's rows is.
struct Stripes {
  std::size_t storage;
  std::int64_t first, length, count = 1, pitch = 0;
};

struct Plan {
  std::vector<Home> homes;  // by storage
  /// By step: what gets its contents, or zeros, before it. That leaves out what the steps fill
  /// before they could tell.
  std::vector<std::vector<Stripes>> starting;
  std::vector<std::size_t> copied_outputs;    // after the last step, from their views
  std::vector<std::int64_t> scratch_offsets;  // by step
  std::vector<std::int64_t> live_bytes;       // by step: how much of the arena is in use
  std::int64_t arena_bytes = 0, shared_arena_bytes = 0;
};

/// With `scratch_bytes` for each step, its tiles lie in the arena too.
Plan make_plan(const Definition& pipeline, std::span<const std::int64_t> scratch_bytes = {},
               int alignment = builtins::scratch_alignment);

}  // namespace sfjit::pipeline
