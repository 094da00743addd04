#include "ir/ir.hpp"

namespace sfjit::ir {

Opcode mirrored(Opcode comparison) {
  switch (comparison) {
    case Opcode::lt: return Opcode::gt;
    case Opcode::le: return Opcode::ge;
    case Opcode::gt: return Opcode::lt;
    case Opcode::ge: return Opcode::le;
    default: return comparison;
  }
}

Opcode step_of(Opcode opcode) {
  switch (opcode) {
    case Opcode::sum:
    case Opcode::cumsum: return Opcode::add;
    case Opcode::max:
    case Opcode::argmax: return Opcode::maximum;
    case Opcode::min:
    case Opcode::argmin: return Opcode::minimum;
    case Opcode::dot: return Opcode::fma;
    default: return opcode;
  }
}

DType dtype_of(char letter) {
  switch (letter) {
    case 's': return DType::sf16;
    case 'i': return DType::integer;
    case 'b': return DType::boolean;
    default: return DType::none;
  }
}

const char* to_string(ParameterKind kind) {
  constexpr std::array names{"buffer", "int", "sf16"};
  return names[static_cast<std::size_t>(kind)];
}

std::vector<ValueId> Kernel::carries(ValueId loop) const {
  std::vector<ValueId> found;
  for (ValueId id = loop + 1; id < size(); ++id) {
    if (ops[id].opcode == Opcode::carry) {
      found.push_back(id);
    } else if (ops[id].is_listed()) {
      break;
    }
  }
  return found;
}

std::optional<std::int64_t> Kernel::shift_count(const Op& shift) const {
  const Op& count = ops[shift.inputs[1]];
  const bool is_known =
      count.opcode == Opcode::constant && Interval{0, 63}.contains(count.immediate);
  return is_known ? std::optional(count.immediate) : std::nullopt;
}

std::vector<bool> Kernel::parameters_with(Opcode access) const {
  std::vector<bool> has_one(parameters.size());
  for (const Op& op : ops) {
    if (op.opcode == access) has_one[op.immediate] = true;
  }
  return has_one;
}

std::string Kernel::memory_name(const Op& access) const {
  if (access.is_on_buffer()) return parameters[access.immediate].name;
  return fmt::format("{}{}", access.is_shared() ? "shared" : "table", access.immediate);
}

ElementType Kernel::element_of(const Op& access) const {
  if (access.is_on_buffer()) return parameters[access.immediate].element;
  return access.is_shared() ? shared[access.immediate].element
                            : tables[access.immediate]->element();
}

std::optional<std::int64_t> Kernel::fixed_size(const Op& access) const {
  if (access.is_on_buffer()) return std::nullopt;
  return access.is_shared() ? shared[access.immediate].size : tables[access.immediate]->size();
}

sf::FaultKind fault_kind(const Op& op) {
  switch (op.opcode) {
    case Opcode::load: return sf::FaultKind::load_out_of_bounds;
    case Opcode::store: return sf::FaultKind::store_out_of_bounds;
    case Opcode::shared_load: return sf::FaultKind::shared_load_out_of_bounds;
    case Opcode::shared_store: return sf::FaultKind::shared_store_out_of_bounds;
    case Opcode::table_load: return sf::FaultKind::table_load_out_of_bounds;
    default: return sf::FaultKind::integer_division_by_zero;
  }
}

std::optional<std::array<int, limits::rank>> moved_axes(const Kernel& kernel, const Op& op) {
  if (op.opcode == Opcode::transpose) return {{0, 2, 1}};
  const Axes &from = kernel[op.inputs[0]].type.shape.padded(), &to = op.type.shape.padded();
  std::array<int, limits::rank> targets{};
  for (int axis = 0, target = 0; axis < limits::rank; ++axis) {
    if (from[axis] == 1) continue;
    while (to[target] == 1) ++target;
    if (to[target] != from[axis]) return std::nullopt;
    targets[axis] = target++;
  }
  return targets;
}

Axes reduction_axes(const Shape& input, std::int64_t axis) {
  if (axis == all_axes) return {1, input.lanes(), 1};
  Axes axes{1, 1, 1};
  for (int at = 0; at < input.rank(); ++at) axes[at < axis ? 0 : at == axis ? 1 : 2] *= input[at];
  return axes;
}

}  // namespace sfjit::ir
