#include "analysis/accumulation.hpp"

#include <set>

namespace sfjit::analysis {

using ir::no_value;
using ir::OpClass;
using ir::Opcode;
using ir::ValueId;

std::optional<Opcode> combiner_of(const ir::Op& op) {
  if (op.events() != 0) return std::nullopt;
  switch (op.opcode) {
    case Opcode::add:
    case Opcode::sub:
    case Opcode::sum:
    case Opcode::dot: return Opcode::add;
    case Opcode::maximum:
    case Opcode::max: return Opcode::maximum;
    case Opcode::minimum:
    case Opcode::min: return Opcode::minimum;
    default: return std::nullopt;
  }
}

std::vector<bool> data_values(const ir::Kernel& kernel) {
  std::vector<bool> is_data;
  for (const ir::Op& op : kernel.ops) {
    const auto holds_data = [&](ValueId id) -> bool { return is_data[id]; };
    is_data.push_back(op.type.dtype == ir::DType::sf16 || op.is_load() ||
                      std::ranges::any_of(op.operands(), holds_data));
  }
  return is_data;
}

Uses::Uses(const ir::Kernel& kernel) : users_(kernel.ops.size()) {
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const ir::Op& op = kernel[id];
    if (op.opcode == Opcode::yield) {
      users_[op.inputs[1]].push_back(id);
    } else if (op.opcode != Opcode::result) {
      op.for_each_use([&](ValueId used) { users_[used].push_back(id); });
    }
  }
}

Accumulations::Accumulations(const ir::Kernel& kernel)
    : kernel_(kernel), uses_(kernel), feeds_sums_(kernel.ops.size()) {
  std::vector open{no_value};
  std::set<ValueId> storing;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const ir::Op& op = kernel[id];
    loops_.push_back(open.back());
    if (op.opcode == Opcode::loop) open.push_back(id);
    if (op.opcode == Opcode::end) open.pop_back();
    if (op.is_store()) storing.insert(open.begin(), open.end());
    if (op.opcode == Opcode::result && !results_.emplace(op.inputs[0], id).second)
      results_[op.inputs[0]] = no_value;
  }
  // Inner loops come later.
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    if (kernel[id].opcode != Opcode::carry || storing.contains(loops_[id])) continue;
    if (const std::optional<Opcode> combiner = follow(id)) carries_[id] = *combiner;
  }

  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    const auto takes_terms = [&](ValueId user) -> bool {
      const ir::Op& op = kernel[user];
      if (op.opcode == Opcode::yield) return carries_.contains(op.inputs[0]);
      if (op.opcode == Opcode::carry)
        return carries_.contains(user) && feeds_sums_[results_.at(user)];
      if (op.is(OpClass::reduction)) return contracts(user);
      if (op.opcode == Opcode::dot) return op.events() == 0;
      const bool is_pure = op.is(OpClass::elementwise) && op.events() == 0 && !op.is_division();
      return (is_pure || op.is(OpClass::shape)) && feeds_sums_[user];
    };
    feeds_sums_[id] = !uses_.users(id).empty() && std::ranges::all_of(uses_.users(id), takes_terms);
  }
}

std::optional<Opcode> Accumulations::combiner_of_carry(ValueId carry) const {
  const auto found = carries_.find(carry);
  return found == carries_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Opcode> Accumulations::combiner_between(ValueId id, ValueId user) const {
  const ir::Op& op = kernel_[user];
  if (op.opcode == Opcode::carry)
    return loops_[loops_[user]] == loops_[id] ? combiner_of_carry(user) : std::nullopt;
  const bool combines =
      op.is(OpClass::elementwise) || (op.opcode == Opcode::dot && op.inputs[2] == id);
  if (!combines || loops_[user] != loops_[id] || op.type != kernel_[id].type) return std::nullopt;
  return combiner_of(op);
}

std::optional<Opcode> Accumulations::follow(ValueId carry) const {
  if (!results_.contains(carry) || results_.at(carry) == no_value) return std::nullopt;
  std::optional<Opcode> found;
  for (ValueId id = carry, user = uses_.only_user(id); user != no_value;
       user = uses_.only_user(id)) {
    const ir::Op& op = kernel_[user];
    if (op.opcode == Opcode::yield) return op.inputs[0] == carry ? found : std::nullopt;
    if (op.opcode != Opcode::broadcast || op.type != kernel_[id].type) {
      const std::optional<Opcode> combiner = combiner_between(id, user);
      if (!combiner || (found && found != combiner) ||
          (op.opcode == Opcode::sub && op.inputs[1] == id))
        break;
      found = combiner;
    }
    id = op.opcode == Opcode::carry ? results_.at(user) : user;
  }
  return std::nullopt;
}

bool Accumulations::is_continued(ValueId id, Opcode combiner) const {
  const ValueId user = uses_.only_user(id);
  if (user == no_value) return false;
  const ir::Op& op = kernel_[user];
  if (op.opcode == Opcode::carry || loops_[user] != loops_[id])
    return combiner_between(id, user) == combiner;
  if (op.opcode == Opcode::yield) return combiner_of_carry(op.inputs[0]) == combiner;
  if (op.is(OpClass::reduction)) return combiner_of(op) == combiner && contracts(user);
  if (op.opcode == Opcode::broadcast) return op.type == kernel_[id].type;
  if (op.is(OpClass::shape)) return ir::moved_axes(kernel_, op).has_value();
  return combiner_between(id, user) == combiner;
}

bool Accumulations::contracts(ValueId reduction) const {
  const ir::Op& op = kernel_[reduction];
  const ir::Shape& shape = kernel_[op.inputs[0]].type.shape;
  const bool is_one_row = std::ranges::max(shape.padded()) == shape.lanes();
  return combiner_of(op) && (op.lanes() > 1 || feeds_sums_[reduction] || !is_one_row);
}

}  // namespace sfjit::analysis
