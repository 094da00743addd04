#include "analysis/counters.hpp"

namespace sfjit::analysis {

using ir::OpClass;
using ir::Opcode;

std::map<ir::ValueId, sf::Counters> region_costs(const ir::Kernel& kernel) {
  std::map<ir::ValueId, sf::Counters> costs{{ir::no_value, {.programs = 1}}};
  std::vector regions{ir::no_value};
  for (ir::ValueId id = 0; id < kernel.size(); ++id) {
    const ir::Op& op = kernel[id];
    if (op.opcode == Opcode::loop) regions.push_back(id);
    sf::Counters& cost = costs[regions.back()];
    if (op.is(OpClass::elementwise) || op.is(OpClass::access)) cost.lane_ops += op.lanes();
    if (op.is(OpClass::reduction)) cost.lane_ops += kernel[op.inputs[0]].lanes();
    if (op.is(OpClass::dot)) cost.macs += op.lanes() * kernel[op.inputs[0]].type.shape[1];
    if (op.opcode == Opcode::load) ++cost.loads;
    if (op.opcode == Opcode::store) ++cost.stores;
    if (op.opcode == Opcode::barrier) ++cost.barriers;
    if (op.opcode == Opcode::end) regions.pop_back();
  }
  return costs;
}

double work_of(const sf::Counters& counters) {
  return static_cast<double>(counters.lane_ops + counters.macs);
}

}  // namespace sfjit::analysis
