#include "analysis/induction.hpp"

namespace sfjit::analysis {
namespace {

using ir::Opcode;
using ir::ValueId;

/// Follows additions from `value` back to `carry`, and collects what they add. The budget keeps a
/// loop with many carries linear.
bool leads_to(const ir::Kernel& kernel, ValueId value, ValueId carry, std::vector<Addend>& addends,
              int& budget) {
  if (value == carry) return true;
  const ir::Op& op = kernel[value];
  const bool subtracts = op.opcode == Opcode::sub;
  if (value < carry || (op.opcode != Opcode::add && !subtracts) || --budget < 0) return false;
  for (int side = 0; side < (subtracts ? 1 : 2); ++side) {
    if (!leads_to(kernel, op.inputs[side], carry, addends, budget)) continue;
    addends.push_back({op.inputs[1 - side], subtracts});
    return true;
  }
  return false;
}

}  // namespace

Accumulators accumulators(const ir::Kernel& kernel) {
  constexpr int most_additions = 32;
  Accumulators found;
  for (const ir::Op& op : kernel.ops) {
    if (op.opcode != Opcode::yield || kernel[op.inputs[0]].type.dtype != ir::DType::integer)
      continue;
    std::vector<Addend> addends;
    if (int budget = most_additions; leads_to(kernel, op.inputs[1], op.inputs[0], addends, budget))
      found[op.inputs[0]] = std::move(addends);
  }
  return found;
}

}  // namespace sfjit::analysis
