#include "lang/function.hpp"

#include <fmt/format.h>

#include "lang/environment.hpp"
#include "lang/evaluator.hpp"
#include "lang/native.hpp"
#include "support/limits.hpp"

namespace sfjit::lang {
namespace {

std::vector<std::string> parameter_names(const ast::Function& syntax) {
  std::vector<std::string> names;
  names.reserve(syntax.parameters.size());
  for (const ast::Parameter& parameter : syntax.parameters) names.push_back(parameter.name);
  return names;
}

sf::Argument default_argument(const ast::Parameter& parameter, const Value& value) {
  if (const auto* flag = value.as<bool>()) return *flag;
  if (const auto integer = value.integer()) return *integer;
  if (const auto* string = value.object<String>(); string && parameter.is_constexpr)
    return string->text;
  const auto number = value.literal();
  if (!number) {
    fail(parameter.place, "the default of '{}' must be a number{}, not {}", parameter.name,
         parameter.is_constexpr ? " or a string" : "", value.type_name());
  }
  return *number;
}

}  // namespace

std::string Function::repr(Context&) const {
  return fmt::format("<{} {}({})>", type_name(), closure.syntax->name,
                     fmt::join(parameter_names(*closure.syntax), ", "));
}

Value Function::call(Context& context, const Arguments& arguments) {
  const ast::Function& syntax = *closure.syntax;
  if (is_kernel() && !context.is_tracing()) {
    context.fail("a kernel is launched on a grid, as in {}[grid](...)", syntax.name);
  }
  const std::vector<std::string> names = parameter_names(syntax);
  const std::size_t required = names.size() - closure.defaults.size();
  const Call call = match_arguments(context, syntax.name, names, required, arguments);
  auto frame = make<Frame>(closure.frame, closure.syntax);
  for (std::size_t at = 0; at < names.size(); ++at) {
    frame->variables[names[at]] = call.has(at) ? call[at] : closure.defaults[at - required];
  }
  if (context.call_depth == limits::recursion) {
    context.fail("calls nest deeper than the limit of {}; is there recursion without an end?",
                 limits::recursion);
  }
  context.charge(4);
  ++context.call_depth;
  Value result = execute(context, frame, syntax.body);
  --context.call_depth;
  return result;
}

Value Function::item(Context& context, const Value& index) {
  if (!is_kernel()) {
    context.fail("'{}' is no kernel; put @sf.jit or @sf.kernel above its def",
                 closure.syntax->name);
  }
  if (context.is_tracing() || !context.environment.host()) {
    context.fail("a kernel is launched by its host, and not from a kernel or a source file");
  }
  return context.environment.host()->configure_launch(context, *this, index);
}

std::vector<trace::Parameter> kernel_parameters(const Closure& closure) {
  const std::size_t required = closure.syntax->parameters.size() - closure.defaults.size();
  std::vector<trace::Parameter> parameters;
  for (const ast::Parameter& written : closure.syntax->parameters) {
    trace::Parameter parameter{written.name};
    if (written.is_constexpr) parameter.accepts = trace::any_constexpr;
    if (parameters.size() >= required) {
      const Value& fallback = closure.defaults[parameters.size() - required];
      parameter.fallback = default_argument(written, fallback);
      if (const Object* owner = fallback.object())
        parameter.fallback_owner = owner->shared_from_this();
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

}  // namespace sfjit::lang
