// sf::Trace.
#include "runtime/launch/compilation.hpp"
#include "support/float_mode.hpp"

namespace sf {

using namespace sfjit;

namespace {

runtime::SharedKernel kernel_of(const std::shared_ptr<const void>& ir) {
  if (!ir) refuse("this trace has been moved from");
  return std::static_pointer_cast<const ir::Kernel>(ir);
}

}  // namespace

Signature Trace::signature() const {
  const runtime::SharedKernel kernel = kernel_of(ir_);
  Signature signature{kernel->name, {}, kernel->block};
  for (const auto& [name, kind, element] : kernel->parameters)
    signature.parameters.push_back({name, static_cast<Signature::Parameter::Kind>(kind)});
  for (const ir::Op& op : kernel->ops) {
    if (op.opcode == ir::Opcode::load) signature.parameters[op.immediate].is_loaded = true;
    if (op.opcode == ir::Opcode::store) signature.parameters[op.immediate].is_stored = true;
  }
  return signature;
}

std::string Trace::emit(Form form) const { return emit(form, nullptr); }

std::string Trace::emit(Form form, const Cancellation* cancellation) const {
  const DefaultFloatMode float_mode;
  return runtime::emit_form(kernel_of(ir_), form, cancellation);
}

std::string Trace::loops_after(std::string_view pass) const {
  const DefaultFloatMode float_mode;
  return runtime::loops_after(kernel_of(ir_), pass);
}

}  // namespace sf
