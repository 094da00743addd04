#include "ir/index_ops.hpp"

#include <utility>

namespace sfjit::ir {
namespace {

/// A yield feeds its carry, which stands before it, so each sweep may find more.
template <class Sweep>
void until_settled(std::vector<bool>& marks, Sweep sweep) {
  for (std::vector<bool> before; std::exchange(before, marks) != marks;) sweep();
}

std::vector<bool> depend_on_data(const Kernel& kernel) {
  std::vector<bool> depends(kernel.ops.size());
  until_settled(depends, [&] {
    for (ValueId id = 0; id < kernel.size(); ++id) {
      const Op& op = kernel[id];
      if (op.is(OpClass::access) || op.type.dtype == DType::sf16) depends[id] = true;
      for (const ValueId operand : op.operands()) depends[id] = depends[id] || depends[operand];
      if (op.opcode == Opcode::yield && depends[id]) depends[op.inputs[0]] = true;
    }
  });
  return depends;
}

}  // namespace

std::vector<bool> index_ops(const Kernel& kernel) {
  std::vector<bool> is_data = depend_on_data(kernel);
  until_settled(is_data, [&] {
    for (ValueId id = kernel.size() - 1; id >= 0; --id) {
      const Op& op = kernel[id];
      if (op.opcode == Opcode::yield) is_data[id] = is_data[op.inputs[0]];
      if (!is_data[id] || op.opcode == Opcode::loop) continue;
      for (const ValueId operand : op.operands().subspan(op.is(OpClass::access) ? 2 : 0)) {
        if (kernel[operand].type.dtype != DType::boolean) is_data[operand] = true;
      }
    }
  });
  is_data.flip();
  return is_data;
}

}  // namespace sfjit::ir
