// Arithmetic on sf16 scalars: a kernel of one op, traced and interpreted on the spot.
#include "interp/interpreter.hpp"
#include "runtime/launch/policy.hpp"
#include "tools/repl/buffer_object.hpp"

namespace sfjit::repl {

lang::Value apply_to_scalars(lang::Context& context, ir::Opcode opcode,
                             std::span<const lang::Value> operands) {
  trace::Recording recording("scalar arithmetic", std::nullopt,
                             [](const trace::LiteralEvent& event) {
                               runtime::apply_policy(event.event, event.cause, event.place);
                             });
  trace::Builder builder(recording, context.place);
  std::vector<trace::Term> terms;
  for (const lang::Value& operand : operands) {
    if (operand.object<BufferObject>())
      context.fail("arithmetic on whole buffers happens in a kernel; here it takes single values");
    const trace::Term term = context.term(operand);
    terms.push_back(operand.as<lang::Code>() ? builder.full({}, term) : term);
  }
  const trace::Term result =
      opcode == ir::Opcode::constant ? builder.full({}, terms[0]) : builder.apply(opcode, terms);
  const ir::Kernel kernel = std::move(recording).finish();

  ir::ValueId id = result.id;
  while (kernel[id].is(ir::OpClass::shape)) id = kernel[id].inputs[0];
  std::int64_t value = kernel[id].immediate;
  sf::LaunchResult launch;
  launch.counters = interp::run(kernel, {{}, {}}, [&](const interp::LaneReport& lane) {
                      value = lane.result;
                    }).counters;
  runtime::apply_policy(kernel.name, launch);
  if (kernel[id].type.dtype == ir::DType::sf16) return lang::Code{static_cast<std::int16_t>(value)};
  return kernel[id].type.dtype == ir::DType::boolean ? lang::Value(value != 0) : lang::Value(value);
}

}  // namespace sfjit::repl
