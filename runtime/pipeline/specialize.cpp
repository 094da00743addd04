#include "runtime/pipeline/specialize.hpp"

#include <algorithm>

namespace sfjit::pipeline {
namespace {

using ir::Opcode;

/// With 0, which a dead lane may hold.
Interval bound_of(const Storage& storage) {
  if (storage.role != Storage::Role::constant || !storage.contents) return {};
  return with_storage_type(storage.type, [&]<class T>(T low) {
    T high = 0;
    for (const T element :
         std::span(static_cast<const T*>(storage.contents->address()), storage.size)) {
      low = std::min(low, element);
      high = std::max(high, element);
    }
    return Interval{low, high};
  });
}

ir::LaunchFacts facts_of(const Step& step, std::span<const Interval> bounds,
                         const std::vector<bool>& is_stored) {
  ir::LaunchFacts facts{
      {Interval::of(step.grid.x), Interval::of(step.grid.y), Interval::of(step.grid.z)}, {}};
  for (std::size_t at = 0; at < step.arguments.size(); ++at) {
    const std::optional<View>& view = step.arguments[at].view;
    auto& argument =
        facts.arguments.emplace_back(ir::ArgumentFacts{Interval::of(step.arguments[at].value)});
    if (!view) continue;
    argument.elements = bounds[view->storage];
    for (std::size_t other = 0; other < step.arguments.size(); ++other) {
      const std::optional<View>& others = step.arguments[other].view;
      if (other != at && others && (is_stored[at] || is_stored[other]) && view->overlaps(*others))
        argument.is_alone = false;
    }
  }
  return facts;
}

void widen(ir::LaunchFacts& facts, const ir::LaunchFacts& more) {
  for (std::size_t axis = 0; axis < facts.grid.size(); ++axis)
    facts.grid[axis] = facts.grid[axis].hull(more.grid[axis]);
  for (std::size_t at = 0; at < facts.arguments.size(); ++at) {
    const ir::ArgumentFacts &a = facts.arguments[at], &b = more.arguments[at];
    facts.arguments[at] = {a.value.hull(b.value), a.elements.hull(b.elements),
                           a.is_alone && b.is_alone};
  }
}

/// An op that can have only one value becomes a constant, which costs as little.
void fold_known_values(ir::Kernel& kernel, const ir::LaunchFacts& facts) {
  for (ir::Op& op : kernel.ops) {
    const Interval values = op.opcode == Opcode::parameter ? facts.arguments[op.immediate].value
                            : op.opcode == Opcode::num_programs ? facts.grid[op.immediate]
                            : op.opcode == Opcode::program_id
                                ? Interval{0, facts.grid[op.immediate].high - 1}
                                : Interval();
    if (!values.is_point()) continue;
    op.opcode = Opcode::constant;
    op.immediate = static_cast<std::int64_t>(values.low);
  }
}

}  // namespace

std::vector<runtime::SharedKernel> specialized_kernels(const Definition& pipeline) {
  std::vector<Interval> bounds(pipeline.storages.size());
  std::ranges::transform(pipeline.storages, bounds.begin(), bound_of);

  std::vector<runtime::SharedKernel> kernels;
  for (const runtime::SharedKernel& general : pipeline.kernels) {
    const std::vector<bool> is_stored = general->parameters_with(Opcode::store);
    ir::Kernel kernel = *general;
    for (const Step& step : pipeline.steps) {
      if (step.kernel != kernels.size()) continue;
      const ir::LaunchFacts facts = facts_of(step, bounds, is_stored);
      widen(kernel.facts ? *kernel.facts : kernel.facts.emplace(facts), facts);
    }
    if (kernel.facts) fold_known_values(kernel, *kernel.facts);
    kernels.push_back(std::make_shared<const ir::Kernel>(std::move(kernel)));
  }
  return kernels;
}

}  // namespace sfjit::pipeline
