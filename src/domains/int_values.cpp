#include "domains/int_values.hpp"

#include <map>
#include <set>

#include "domains/step.hpp"

namespace sfjit::domains {

using ir::Op;
using ir::Opcode;
using ir::ValueId;

IntValues::IntValues(const ir::Kernel& kernel, const ir::Invocation& launch)
    : kernel_(kernel),
      numbers_(kernel.ops.size()),
      samples_(kernel.ops.size()),
      is_uniform_(kernel.ops.size()),
      is_arbitrary_(kernel.ops.size()) {
  std::map<std::tuple<Opcode, ir::DType, std::int64_t, std::array<ValueId, 3>>, ValueId> known;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const Op& op = kernel[id];
    std::array inputs = op.inputs;
    for (ValueId& input : std::span(inputs).first(op.operands().size())) input = number(input);
    numbers_[id] =
        op.is(ir::OpClass::shape) ? inputs[0]
        : op.is(ir::OpClass::control)
            ? id
            : known.try_emplace({op.opcode, op.type.dtype, op.immediate, inputs}, id).first->second;
    sample(id, launch);
  }
}

void IntValues::sample(ValueId id, const ir::Invocation& launch) {
  const Op& op = kernel_[id];
  Samples& own = samples_[id];
  if (number(id) != id) {
    own = samples_[number(id)];
    is_uniform_[id] = is_uniform_[number(id)];
    return;
  }
  const auto is_sf16 = [&](ValueId value) { return kernel_[value].type.dtype == ir::DType::sf16; };
  const bool is_opaque = is_sf16(id) || std::ranges::any_of(op.operands(), is_sf16);
  if (!is_opaque && (op.opcode == Opcode::constant || op.opcode == Opcode::parameter)) {
    own.fill(op.opcode == Opcode::constant ? op.immediate : launch.arguments[op.immediate].value);
    is_uniform_[id] = true;
    return;
  }
  const bool is_computed = !is_opaque && op.is(ir::OpClass::elementwise);
  is_uniform_[id] = is_computed && std::ranges::all_of(op.operands(), [&](ValueId use) {
                      return is_uniform_[use];
                    });
  is_arbitrary_[id] = !is_computed || (op.opcode == Opcode::bit_length && !is_uniform_[id]);
  for (std::size_t trial = 0; trial < own.size(); ++trial) {
    const auto input = [&](int at) {
      return op.inputs[at] == ir::no_value ? 0 : samples_[op.inputs[at]][trial];
    };
    if (!is_arbitrary_[id]) {
      own[trial] = op.is_division() && input(1) == 0
                       ? 0
                       : exact_step(op.opcode, op.type.dtype, input(0), input(1), input(2)).result;
      continue;
    }
    // They differ from trial to trial, and suit a shift's count by themselves or with a bias.
    constexpr Samples least{2, 6, 10, 17, 21, 25};
    own[trial] = op.type.dtype == ir::DType::boolean
                     ? static_cast<std::int64_t>(trial % 2)
                     : least[trial] + (id * 0x9E3779B1U >> (16 + 2 * trial) & 3);
  }
}

Samples IntValues::factor(ValueId id) const {
  const Op& op = kernel_[id];
  Samples factors = samples_[op.inputs[1]];
  if (op.opcode == Opcode::shl || op.opcode == Opcode::shr) {
    for (std::int64_t& count : factors)
      count = count >= 0 && count < 63 ? std::int64_t{1} << count : 0;
  }
  return factors;
}

template <class Holds>
bool IntValues::all_origins(ValueId id, Holds holds) const {
  std::set<ValueId> visited;
  for (std::vector pending{id}; !pending.empty();) {
    const ValueId next = number(pending.back());
    pending.pop_back();
    if (is_uniform_[next] || !visited.insert(next).second) continue;
    if (!is_arbitrary_[next]) {
      std::ranges::copy(kernel_[next].operands(), std::back_inserter(pending));
    } else if (!holds(next)) {
      return false;
    }
  }
  return true;
}

bool IntValues::follows_from(ValueId id, ValueId source) const {
  std::set<ValueId> origins;
  all_origins(source, [&](ValueId origin) { return origins.insert(origin).second; });
  return all_origins(id, [&](ValueId origin) { return origins.contains(origin); });
}

}  // namespace sfjit::domains
