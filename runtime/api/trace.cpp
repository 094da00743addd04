// sf::Trace.
#include "ir/signature.hpp"
#include "runtime/library/library.hpp"
#include "support/float_mode.hpp"

namespace sf {

using namespace sfjit;

namespace {

runtime::SharedKernel kernel_of(const std::shared_ptr<const void>& ir) {
  if (!ir) refuse("this trace has been moved from");
  return std::static_pointer_cast<const ir::Kernel>(ir);
}

}  // namespace

Signature Trace::signature() const { return ir::signature_of(*kernel_of(ir_)); }

std::string Trace::emit(Form form) const { return emit(form, CodeOptions()); }

std::string Trace::emit(Form form, const Cancellation* cancellation) const {
  return emit(form, CodeOptions{.cancellation = cancellation});
}

std::string Trace::emit(Form form, const CodeOptions& options) const {
  const DefaultFloatMode float_mode;
  options.check();
  if (!options.name.empty() && form != Form::portable_c)
    refuse("of the forms of a kernel, only portable C takes a name");
  return runtime::emit_form(kernel_of(ir_), form, options);
}

Library Trace::compile(const CodeOptions& options) const {
  const DefaultFloatMode float_mode;
  return runtime::make_library(kernel_of(ir_), options);
}

std::string Trace::loops_after(std::string_view pass) const { return loops_after(pass, {}); }

std::string Trace::loops_after(std::string_view pass, const CodeOptions& options) const {
  const DefaultFloatMode float_mode;
  return runtime::loops_after(kernel_of(ir_), pass, options);
}

}  // namespace sf
