// The reference interpreter: the oracle that every other backend is held to.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "ir/execution.hpp"

namespace sfjit::interp {

/// One live result of an op. For a reduction or a dot, the operands are those of the first step
/// that raised an event.
struct LaneReport {
  ir::ValueId op;
  sf::Dim3 program;
  std::int64_t lane;
  std::array<std::int64_t, 3> operands;
  std::int64_t result;
  unsigned events;
};

using Observer = std::function<void(const LaneReport&)>;

ir::Outcome run(const ir::Kernel& kernel, const ir::Invocation& invocation,
                const Observer& observer = {});

}  // namespace sfjit::interp
