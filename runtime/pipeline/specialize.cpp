#include "runtime/pipeline/specialize.hpp"

#include <algorithm>
#include <map>

namespace sfjit::pipeline {
namespace {

using ir::Opcode;

/// What is known of the views of constants, each of which is looked at once.
class Constants {
 public:
  explicit Constants(const Definition& pipeline) : storages_(pipeline.storages) {}

  bool has(const View& view) const {
    const Storage& storage = storages_[view.storage];
    return storage.role == Storage::Role::constant && storage.contents && view.size > 0;
  }

  const ir::ArgumentFacts& facts_of(const View& view) {
    const auto [entry, is_new] = known_.try_emplace(view, Interval::of(view.size));
    ir::ArgumentFacts& facts = entry->second;
    if (!is_new || !has(view)) return facts;
    const Storage& storage = storages_[view.storage];
    with_storage_type(storage.type, [&]<class T>(T) {
      const std::span elements(static_cast<const T*>(storage.contents->address()) + view.start,
                               view.size);
      const auto [low, high] = std::ranges::minmax(elements);
      facts.elements = Interval{low, high}.hull(Interval::of(0));  // which a dead lane may hold
      if (view.size > limits::known_elements) return;
      facts.contents = std::make_shared<const ir::Table>(
          std::vector<std::int64_t>(elements.begin(), elements.end()), /*holds_codes=*/false);
    });
    return facts;
  }

 private:
  std::span<const Storage> storages_;
  std::map<View, ir::ArgumentFacts> known_;
};

ir::LaunchFacts facts_of(const Step& step, Constants& constants,
                         const std::vector<bool>& is_stored) {
  ir::LaunchFacts facts{
      {Interval::of(step.grid.x), Interval::of(step.grid.y), Interval::of(step.grid.z)}, {}};
  for (std::size_t at = 0; at < step.arguments.size(); ++at) {
    const std::optional<View>& view = step.arguments[at].view;
    auto& argument = facts.arguments.emplace_back(
        view ? constants.facts_of(*view)
             : ir::ArgumentFacts{Interval::of(step.arguments[at].value)});
    if (!view) continue;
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
                           a.is_alone && b.is_alone,
                           a.contents == b.contents ? a.contents : nullptr};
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

std::vector<View> large_constants(const Step& step, const Constants& constants) {
  constexpr std::int64_t large = 256;
  std::vector<View> views;
  for (const auto& [view, value, rounded_off] : step.arguments) {
    if (view && view->size >= large && constants.has(*view)) views.push_back(*view);
  }
  return views;
}

}  // namespace

Specialized specialize(const Definition& pipeline) {
  // Beyond so many of one kernel, compiling would cost more than packing saves.
  constexpr std::size_t most_copies = 64;
  Constants constants(pipeline);
  std::vector<std::vector<bool>> is_stored;
  is_stored.reserve(pipeline.kernels.size());
  for (const auto& kernel : pipeline.kernels)
    is_stored.push_back(kernel->parameters_with(Opcode::store));

  Specialized result;
  std::vector<ir::Kernel> kernels;
  std::vector<std::map<std::vector<View>, std::size_t>> copies(pipeline.kernels.size());
  for (const Step& step : pipeline.steps) {
    std::vector<View> key = large_constants(step, constants);
    auto& own = copies[step.kernel];
    if (own.size() >= most_copies && !own.contains(key)) key.clear();
    const auto [entry, is_new] = own.try_emplace(key, kernels.size());
    ir::Kernel& kernel =
        is_new ? kernels.emplace_back(pipeline.kernel_of(step)) : kernels[entry->second];
    const ir::LaunchFacts facts = facts_of(step, constants, is_stored[step.kernel]);
    widen(kernel.facts ? *kernel.facts : kernel.facts.emplace(facts), facts);
    result.kernel_of_step.push_back(entry->second);
  }
  for (ir::Kernel& kernel : kernels) {
    if (kernel.facts) fold_known_values(kernel, *kernel.facts);
    result.kernels.push_back(std::make_shared<const ir::Kernel>(std::move(kernel)));
  }
  return result;
}

}  // namespace sfjit::pipeline
