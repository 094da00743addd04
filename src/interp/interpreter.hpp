// The reference interpreter: the oracle that every other backend is held to.
#pragma once

#include <cstdint>
#include <functional>

#include "ir/execution.hpp"

namespace sfjit::interp {

/// One live result of an op.
struct LaneReport {
  ir::ValueId op;
  std::int64_t lane, result;
};

using Observer = std::function<void(const LaneReport&)>;

ir::Outcome run(const ir::Kernel& kernel, const ir::Invocation& invocation,
                const Observer& observer = {});

}  // namespace sfjit::interp
