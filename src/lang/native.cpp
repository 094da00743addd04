#include "lang/native.hpp"

#include <algorithm>

#include "files/text.hpp"
#include "support/suggestion.hpp"

namespace sfjit::lang {

Call match_arguments(Context& context, std::string_view function,
                     const std::vector<std::string>& names, std::size_t required,
                     const Arguments& arguments, bool variadic) {
  context.charge(std::ssize(names));
  Call call{context, std::vector<std::optional<Value>>(names.size()), {}};
  if (variadic) {
    call.rest = arguments.positional;
  } else if (arguments.positional.size() > names.size()) {
    context.fail("{}() takes {}{}, not {}", function, required < names.size() ? "at most " : "",
                 counted(names.size(), "argument"), arguments.positional.size());
  } else {
    std::ranges::copy(arguments.positional, call.given.begin());
  }
  for (const auto& [name, value] : arguments.keywords) {
    const std::size_t at = std::ranges::find(names, name) - names.begin();
    if (at == names.size()) {
      context.fail("{}() has no parameter '{}'{}", function, name, suggestion(name, names));
    }
    if (call.has(at)) context.fail("{}() got '{}' twice", function, name);
    call.given[at] = value;
  }
  for (std::size_t at = 0; at < required; ++at) {
    if (!call.has(at)) context.fail("{}() is missing its argument '{}'", function, names[at]);
  }
  return call;
}

Native::Native(std::string signature, std::string help, Body body)
    : signature_(std::move(signature)),
      help_(std::move(help)),
      name_(signature_.substr(0, signature_.find('('))),
      body_(std::move(body)) {
  std::string_view rest = std::string_view(signature_).substr(name_.size());
  while (rest.size() > 2) {
    const std::size_t end = rest.find_first_of(",)", 1);
    const std::string_view parameter = trim(rest.substr(1, end - 1));
    rest.remove_prefix(end);
    if (parameter.starts_with('*')) {
      variadic_ = true;
      continue;
    }
    const std::size_t equals = parameter.find('=');
    parameters_.emplace_back(parameter.substr(0, equals));
    if (equals == std::string_view::npos) ++required_;
  }
}

Value Native::call(Context& context, const Arguments& arguments) {
  Call call = match_arguments(context, name_, parameters_, required_, arguments, variadic_);
  return body_(call);
}

void define(Scope& scope, std::string signature, std::string help, Native::Body body) {
  auto native = make<Native>(std::move(signature), std::move(help), std::move(body));
  const std::string name = native->name().substr(native->name().rfind('.') + 1);
  scope.variables[name] = std::move(native);
}

}  // namespace sfjit::lang
