#include "analysis/work.hpp"

#include "analysis/counters.hpp"
#include "analysis/interval.hpp"
#include "support/per_thread.hpp"

namespace sfjit::analysis {

using ir::Opcode;
using ir::ValueId;

namespace {

struct Ranges {
  std::vector<Interval> all;
};

/// Nothing is known of a code or a carry, whatever it comes from.
bool follows_operands(const ir::Op& op) {
  return op.type.dtype == ir::DType::integer && op.opcode != Opcode::carry &&
         op.opcode != Opcode::result;
}

}  // namespace

WorkEstimate::WorkEstimate(const ir::Kernel& kernel) : kernel_(kernel) {
  const std::map<ValueId, sf::Counters> costs = region_costs(kernel);
  outside_loops_ = work_of(costs.at(ir::no_value));
  std::vector<bool> is_needed(kernel.ops.size());
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    const ir::Op& op = kernel[id];
    if (op.opcode != Opcode::loop && (!is_needed[id] || !follows_operands(op))) continue;
    for (const ValueId operand : op.operands()) is_needed[operand] = true;
  }

  std::vector<std::size_t> range_of(kernel.ops.size());
  std::size_t depth = 0;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const ir::Op& op = kernel[id];
    std::array<std::size_t, 3> operands{};
    std::ranges::transform(op.operands(), operands.begin(),
                           [&](ValueId each) { return range_of[each]; });
    if (op.opcode == Opcode::end) --depth;
    if (op.opcode == Opcode::loop)
      loops_.push_back({operands[0], operands[1], depth++, work_of(costs.at(id))});
    if (!is_needed[id]) continue;
    range_of[id] = fixed_ranges_.size();
    const bool is_constant = op.opcode == Opcode::constant;
    fixed_ranges_.push_back(is_constant ? Interval::of(op.immediate) : Interval{});
    if (!is_constant && follows_operands(op)) steps_.push_back({&op, range_of[id], operands});
  }
}

double WorkEstimate::at_most(const ir::Invocation& invocation) const {
  // It only grows, so that a warm launch allocates nothing.
  const std::span<Interval> ranges = per_thread<Ranges>().all = fixed_ranges_;
  for (const auto& [op, result, operands] : steps_) {
    const sf::Dim3& grid = invocation.grid;
    if (op->opcode == Opcode::parameter) {
      ranges[result] = Interval::of(invocation.arguments[op->immediate].value);
    } else if (op->opcode == Opcode::program_id || op->opcode == Opcode::num_programs) {
      const std::int64_t size = std::array{grid.x, grid.y, grid.z}[op->immediate];
      ranges[result] =
          op->opcode == Opcode::program_id ? Interval{0, size - 1} : Interval::of(size);
    } else {
      ranges[result] = result_interval(
          kernel_, *op, {ranges[operands[0]], ranges[operands[1]], ranges[operands[2]]});
    }
  }

  std::array<double, limits::loop_depth + 1> runs;  // of a body at each depth
  runs[0] = static_cast<double>(invocation.programs());
  double work = runs[0] * outside_loops_;
  for (const Loop& loop : loops_) {
    const Wide trips = std::max<Wide>(0, ranges[loop.upper].high - ranges[loop.lower].low);
    runs[loop.depth + 1] =
        runs[loop.depth] * static_cast<double>(static_cast<std::uint64_t>(trips));
    work += runs[loop.depth + 1] * loop.work;
  }
  return work;
}

}  // namespace sfjit::analysis
