// Where each buffer of a pipeline lies during a call, and what is cleared and copied. The JIT and a
// library follow the same plan.
#pragma once

#include <span>

#include "runtime/pipeline/definition.hpp"

namespace sfjit::pipeline {

/// A temporary's place. One that is returned whole lies in the caller's output.
struct Home {
  std::optional<std::size_t> output{};
  std::int64_t offset = 0;  // otherwise, in the arena
};

struct Plan {
  std::vector<Home> homes;  // by storage
  /// By step: the temporaries that get their contents, or zeros, before it. One that the steps fill
  /// before they could tell is not among them.
  std::vector<std::vector<std::size_t>> starting;
  std::vector<std::size_t> copied_outputs;    // after the last step, from their views
  std::vector<std::int64_t> scratch_offsets;  // by step
  std::int64_t arena_bytes = 0;
};

/// With `scratch_bytes` for each step, its tiles lie in the arena too.
Plan make_plan(const Definition& pipeline, std::span<const std::int64_t> scratch_bytes = {});

}  // namespace sfjit::pipeline
