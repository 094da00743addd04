#include "domains/int_uses.hpp"

#include <algorithm>
#include <utility>

namespace sfjit::domains {
namespace {

using ir::DType;
using ir::Op;
using ir::Opcode;
using ir::ValueId;
using Kind = Cut::Kind;

bool is_shift(const Op& op) { return op.opcode == Opcode::shl || op.opcode == Opcode::shr; }

/// A tabulated function has values between its entries too, so its offset is no index.
bool calls_function(const ir::Kernel& kernel, const Op& op) {
  return op.opcode == Opcode::table_load && kernel.tables[op.immediate]->is_function();
}

/// Whether the op's result changes with the size of that operand, and not only with its rank among
/// others, or with what it points to.
bool computes_with(const Op& op, std::size_t operand) {
  if (op.is(ir::OpClass::access)) return operand == 2;
  if (is_shift(op)) return operand == 0;
  if (op.opcode == Opcode::where) return operand > 0;
  return op.opcode != Opcode::bit_length && op.opcode != Opcode::argmax &&
         op.opcode != Opcode::argmin && op.opcode != Opcode::loop && op.opcode != Opcode::end &&
         !ir::is_comparison(op.opcode);
}

}  // namespace

IntUses::IntUses(const ir::Kernel& kernel, const IntValues& values, std::span<const Cut> cuts)
    : kernel_(kernel),
      values_(values),
      cuts_(cuts),
      uses_(kernel.ops.size()),
      users_(kernel.ops.size()) {
  for (ValueId id = 0; id < kernel.size(); ++id) {
    if (!kernel[id].is(ir::OpClass::shape))
      kernel[id].for_each_use([&](ValueId use) { users_[values.number(use)].push_back(id); });
  }
  spread([&](ValueId id) {
    find_indices(id);
    find_data(id);
    find_factors(id);
    find_comparisons(id);
  });
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const Cut& cut = cuts[id];
    if (!cut.keeps_high_side()) continue;
    if (has(id, as_index) || (has(id, toward_index) && !has(id, as_data)))
      index_cuts_.emplace(cut.root, cut.weight);
    if (has(id, as_data)) data_divisors_[cut.dividend].push_back(cut.divisor);
  }
  for (const auto& [dividend, divisors] : data_divisors_) add(dividend, in_dividend);
  spread([&](ValueId id) {
    find_masking(id);
    const Op& op = kernel[id];
    if (op.opcode != Opcode::mul || values.uniform(op.inputs[0]) || values.uniform(op.inputs[1]))
      pass_back(id, in_dividend);
    if (op.is_load() && op.opcode != Opcode::table_load && has(id, in_dividend))
      fed_back_memory_.emplace(op.is_shared(), op.immediate);
  });
}

template <class Rule>
void IntUses::spread(Rule rule) {
  do {
    for (ValueId id = kernel_.size() - 1; id >= 0; --id) rule(id);
  } while (std::exchange(has_grown_, false));
}

void IntUses::add(ValueId id, unsigned uses) {
  unsigned& known = uses_[values_.number(id)];
  has_grown_ = has_grown_ || (uses & ~known) != 0;
  known |= uses;
}

void IntUses::pass_back(ValueId id, unsigned uses) {
  const Op& op = kernel_[id];
  if (op.opcode == Opcode::yield) return add(op.inputs[1], uses_[op.inputs[0]] & uses);
  if (op.type.dtype != DType::integer) return;
  const unsigned own = uses_[values_.number(id)] & uses;
  // What a subtraction takes away only serves to spell a cut.
  if (cuts_[id].subtracted != ir::no_value) return add(cuts_[id].dividend, own);
  for (std::size_t at = 0; at < op.operands().size(); ++at) {
    if (computes_with(op, at)) add(op.inputs[at], own);
  }
}

void IntUses::find_indices(ValueId id) {
  const Op& op = kernel_[id];
  if (op.is(ir::OpClass::access) && !calls_function(kernel_, op))
    add(op.inputs[0], as_index | toward_index);
  if (is_shift(op)) add(op.inputs[1], as_index | toward_index);
  pass_back(id, cuts_[id].keeps_high_side() ? toward_index : as_index | toward_index);
}

void IntUses::find_data(ValueId id) {
  const Op& op = kernel_[id];
  if (op.is_store()) add(op.inputs[2], as_data);
  if (op.opcode == Opcode::from_code || op.opcode == Opcode::narrow || calls_function(kernel_, op))
    add(op.inputs[0], as_data | as_sf16);
  if (users_[values_.number(id)].empty() && !op.is(ir::OpClass::control)) add(id, as_data);
  pass_back(id, as_data | as_sf16);
}

void IntUses::find_factors(ValueId id) {
  const Op& op = kernel_[id];
  const bool is_sf16 = op.type.dtype == DType::sf16;
  const auto varies = [&](ValueId factor) {
    return is_sf16 ? !kernel_[factor].operands().empty() : !values_.uniform(factor);
  };
  if (op.opcode == Opcode::mul || op.opcode == Opcode::fma || op.opcode == Opcode::dot) {
    for (const int at : {0, 1}) {
      if ((is_sf16 || has(id, as_data)) && varies(values_.operand(id, 1 - at)))
        add(op.inputs[at], as_factor);
    }
  } else if (is_sf16 && op.is(ir::OpClass::elementwise) && has(id, as_factor)) {
    for (const ValueId operand : op.operands()) add(operand, as_factor);
  }
  pass_back(id, as_factor);
}

void IntUses::find_comparisons(ValueId id) {
  const Op& op = kernel_[id];
  if (op.opcode == Opcode::where) add(op.inputs[0], in_branch);
  if (op.type.dtype != DType::boolean) return pass_back(id, in_comparison | in_branch);
  const bool branches = has(id, in_branch) || op.opcode == Opcode::eq || op.opcode == Opcode::ne;
  for (const ValueId operand : op.operands())
    add(operand, branches ? in_comparison | in_branch : in_comparison);
}

void IntUses::find_masking(ValueId id) {
  const Op& op = kernel_[id];
  const Cut& cut = cuts_[id];
  if (is_fraction(id)) {
    if (has(id, as_factor)) add(cut.dividend, as_position);
  } else if (cut.kind == Kind::remainder || cut.kind == Kind::bits) {
    const bool wraps_position = cut.kind == Kind::remainder && has(id, as_position);
    add(cut.dividend, wraps_position ? as_bits | as_position : as_bits);
    if (op.opcode == Opcode::bit_or || op.opcode == Opcode::bit_xor) add(op.inputs[1], as_bits);
  } else if (op.opcode == Opcode::where || op.opcode == Opcode::shl) {
    pass_back(id, as_bits);
  } else if (cut.kind == Kind::quotient) {
    const Cut& inner = cuts_[cut.dividend];
    if (inner.kind == Kind::truncation && inner.divisor == cut.divisor)
      add(cut.dividend, as_multiple);
    if (inner.kind == Kind::bits) add(cut.dividend, as_multiple);
  }
}

bool IntUses::is_fraction(ValueId id) const {
  return cuts_[id].keeps_low_side() && index_cuts_.contains({cuts_[id].root, cuts_[id].weight});
}

bool IntUses::is_fed_back(ValueId remainder) const {
  // Longer than any noise shaper, and keeps the search of an unrolled loop linear.
  constexpr std::size_t most_visited = 256;
  std::vector pending{values_.number(remainder)};
  std::set<ValueId> visited;
  bool reaches_dividend = false, is_stored = false;
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (!visited.insert(value).second) continue;
    if (visited.size() > most_visited) return false;
    if (const auto found = data_divisors_.find(value);
        found != data_divisors_.end() &&
        std::ranges::count(found->second, cuts_[remainder].divisor) > 0) {
      reaches_dividend = true;
      continue;
    }
    for (const ValueId user : users_[value]) {
      const Op& op = kernel_[user];
      if (op.is_store() && values_.operand(user, 2) == value) {
        if (!fed_back_memory_.contains({op.is_shared(), op.immediate})) return false;
        is_stored = true;
      } else if (op.opcode == Opcode::yield) {
        pending.push_back(op.inputs[0]);
      } else if (op.type.dtype == DType::integer && !op.is(ir::OpClass::access)) {
        pending.push_back(values_.number(user));
      } else {
        return false;
      }
    }
  }
  return reaches_dividend || is_stored || users_[values_.number(remainder)].empty();
}

}  // namespace sfjit::domains
