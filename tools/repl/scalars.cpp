// Arithmetic on sf16 scalars: a kernel of a few ops, traced and interpreted on the spot.
#include "interp/interpreter.hpp"
#include "runtime/launch/policy.hpp"
#include "tools/repl/buffer_object.hpp"

namespace sfjit::repl {

lang::Value compute_on_scalars(lang::Context& context, std::span<const lang::Value> operands,
                               const lang::Formula& formula) {
  trace::Recording recording(
      "scalar arithmetic", std::nullopt,
      [](const trace::LiteralEvent& event) { runtime::apply_policy(event); });
  trace::Builder builder(recording, context.place);
  std::vector<trace::Term> terms;
  for (const lang::Value& operand : operands) {
    if (operand.object<BufferObject>())
      context.fail("arithmetic on whole buffers happens in a kernel; here it takes single values");
    const trace::Term term = context.term(operand);
    terms.push_back(operand.as<lang::Code>() ? builder.full({}, term) : term);
  }
  const trace::Term result = formula(builder, terms);
  const ir::Kernel kernel = std::move(recording).finish();

  ir::ValueId id = result.id;
  while (kernel[id].is(ir::OpClass::shape)) id = kernel[id].inputs[0];
  std::int64_t value = kernel[id].immediate;
  const ir::Outcome outcome =
      interp::run(kernel, {{}, {}}, [&](const interp::LaneReport& lane) { value = lane.result; });
  if (const auto& trap = outcome.trap) {
    if (kernel[trap->op].is_division()) context.fail("division by zero");
    context.fail("the index {} is outside the table", trap->offset);
  }
  sf::LaunchResult launch;
  launch.counters = outcome.counters;
  runtime::apply_policy(kernel.name, launch);
  if (kernel[id].type.dtype == ir::DType::sf16) return lang::Code{static_cast<std::int16_t>(value)};
  return kernel[id].type.dtype == ir::DType::boolean ? lang::Value(value != 0) : lang::Value(value);
}

}  // namespace sfjit::repl
