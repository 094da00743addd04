#include "runtime/api/scalars.hpp"

#include "interp/interpreter.hpp"
#include "runtime/launch/policy.hpp"

namespace sfjit::runtime {

ScalarResult compute_on_scalars(const Place& place, std::span<const ScalarOperand> operands,
                                const trace::Formula& formula) {
  trace::Recording recording("scalar arithmetic", std::nullopt,
                             [](const trace::LiteralEvent& event) { apply_policy(event); });
  trace::Builder builder(recording, place);
  std::vector<trace::Term> terms;
  for (const auto& [term, is_sf16] : operands)
    terms.push_back(is_sf16 ? builder.full({}, term) : term);
  const trace::Term result = formula(builder, terms);
  if (!trace::is_traced(result)) return integer_value(result.literal);
  const ir::Kernel kernel = std::move(recording).finish();

  ir::ValueId id = result.id;
  while (kernel[id].is(ir::OpClass::shape)) id = kernel[id].inputs[0];
  std::int64_t value = kernel[id].immediate;
  const ir::Outcome outcome =
      interp::run(kernel, {{}, {}}, [&](const interp::LaneReport& lane) { value = lane.result; });
  if (const auto& trap = outcome.trap) {
    if (kernel[trap->op].is_division()) fail(place, "division by zero");
    fail(place, "the index {} is outside the table", trap->offset);
  }
  sf::LaunchResult launch;
  launch.counters = outcome.counters;
  apply_policy(kernel.name, launch);
  if (kernel[id].type.dtype == ir::DType::sf16) return sf::Scalar::from_code(value);
  return kernel[id].type.dtype == ir::DType::boolean ? ScalarResult(value != 0) : value;
}

}  // namespace sfjit::runtime
