#include "analysis/lanes.hpp"

#include <algorithm>
#include <optional>

#include "ir/liveness.hpp"

namespace sfjit::analysis {
namespace {

using ir::Op;
using ir::OpClass;
using ir::Opcode;
using ir::ValueId;

/// Bool values, sorted, that stand for the lanes where all of them hold.
using Masks = std::vector<ValueId>;

/// The masks whose conjunction is the op's liveness. A long chain is left partly unexpanded.
Masks liveness_of(const ir::Kernel& kernel, const Op& op) {
  constexpr int most_expansions = 16;
  Masks masks, pending;
  if (op.predicate != ir::no_value) pending.push_back(op.predicate);
  if (op.is(OpClass::access)) pending.push_back(op.inputs[1]);
  for (int expansions = 0; !pending.empty();) {
    const ValueId id = pending.back();
    const Op& mask = kernel[id];
    pending.pop_back();
    if (mask.opcode == Opcode::bit_and && expansions++ < most_expansions) {
      pending.insert(pending.end(), {mask.inputs[0], mask.inputs[1]});
    } else if (mask.opcode != Opcode::constant || mask.immediate == 0) {
      masks.push_back(id);
    }
  }
  std::ranges::sort(masks);
  masks.erase(std::unique(masks.begin(), masks.end()), masks.end());
  return masks;
}

/// The lanes of a value that are needed: none, or those where some masks hold.
using Demand = std::optional<Masks>;

void widen(Demand& demand, const Demand& more) {
  if (!more) return;
  if (!demand) demand = more;
  std::erase_if(*demand, [&](ValueId mask) { return !std::ranges::binary_search(*more, mask); });
}

std::optional<std::vector<Step>> steps_between(const ir::Kernel& kernel,
                                               const std::vector<bool>& uniform, ValueId carry,
                                               ValueId next) {
  std::vector<Step> steps;
  while (next != carry) {
    const Op& op = kernel[next];
    if (next < carry || (op.opcode != Opcode::add && op.opcode != Opcode::sub)) return std::nullopt;
    const bool carry_first =
        op.inputs[0] == carry || (op.inputs[1] != carry && uniform[op.inputs[1]]);
    const ValueId amount = op.inputs[carry_first ? 1 : 0];
    if (!uniform[amount] || (!carry_first && op.opcode == Opcode::sub)) return std::nullopt;
    steps.push_back({amount, op.opcode == Opcode::sub});
    next = op.inputs[carry_first ? 0 : 1];
  }
  return steps;
}

}  // namespace

std::vector<bool> uniform_values(const ir::Kernel& kernel) {
  std::vector<bool> uniform;
  const auto is_uniform = [&](ValueId id) -> bool { return id == ir::no_value || uniform[id]; };
  for (const Op& op : kernel.ops) {
    const bool follows_operands = op.is(OpClass::elementwise) || op.is(OpClass::shape);
    uniform.push_back(op.lanes() == 1 ||
                      (follows_operands && std::ranges::all_of(op.operands(), is_uniform) &&
                       (op.events() == 0 || is_uniform(op.predicate))));
  }
  return uniform;
}

std::map<ValueId, std::vector<Step>> stepped_carries(const ir::Kernel& kernel) {
  const std::vector<bool> uniform = uniform_values(kernel);
  std::map<ValueId, std::vector<Step>> stepped;
  for (const Op& op : kernel.ops) {
    if (op.opcode != Opcode::yield || kernel[op.inputs[0]].type.scalar != ir::Scalar::integer)
      continue;
    if (auto steps = steps_between(kernel, uniform, op.inputs[0], op.inputs[1])) {
      stepped[op.inputs[0]] = std::move(*steps);
    }
  }
  return stepped;
}

std::vector<bool> dead_lanes_matter(const ir::Kernel& kernel) {
  const Demand all_lanes = Masks();
  std::vector<Demand> demands(kernel.ops.size());
  std::vector<bool> matter(kernel.ops.size());
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    const Op& op = kernel[id];
    Demand& own = demands[id];
    if (op.predicate != ir::no_value) widen(demands[op.predicate], all_lanes);
    if (op.is(OpClass::access)) {
      const Masks live = liveness_of(kernel, op);
      matter[id] = own && !std::ranges::includes(*own, live);
      widen(demands[op.inputs[0]], live);
      widen(demands[op.inputs[1]], all_lanes);
      widen(demands[op.inputs[2]], op.is_load() ? own : live);
      continue;
    }
    if (op.events() != 0) widen(own, liveness_of(kernel, op));
    const bool lane_by_lane =
        (op.is(OpClass::elementwise) && !op.is_division()) || op.opcode == Opcode::broadcast;
    for (const ValueId operand : op.operands())
      widen(demands[operand], lane_by_lane ? own : all_lanes);
  }
  return matter;
}

std::vector<bool> outlives_a_store(const ir::Kernel& kernel) {
  std::vector<ValueId> last = ir::last_uses(kernel);
  std::vector<bool> outlives(kernel.ops.size());
  std::map<std::int64_t, ValueId> next_store;
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    const Op& op = kernel[id];
    // A change of shape is a view of its operand.
    if (op.is(OpClass::shape)) last[op.inputs[0]] = std::max(last[op.inputs[0]], last[id]);
    if (op.is_store()) next_store[alias_class(op)] = id;
    if (!op.is_load()) continue;
    const auto store = next_store.find(alias_class(op));
    outlives[id] = store != next_store.end() && store->second < last[id];
  }
  return outlives;
}

}  // namespace sfjit::analysis
