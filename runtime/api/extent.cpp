// Grids and blocks that are written as text.
#include "files/text.hpp"
#include "lang/environment.hpp"
#include "lang/evaluator.hpp"
#include "lang/parser.hpp"
#include "sfjit/launch.hpp"
#include "support/float_mode.hpp"

namespace sf {

using namespace sfjit;

namespace {

Dim3 evaluate_extent(const lang::ast::Expression& expression, const Config& integers) {
  const DefaultFloatMode float_mode;
  lang::Environment environment;
  auto& variables = environment.globals()->variables;
  variables["cdiv"] = environment.sf().variables.at("cdiv");
  for (const auto& [name, value] : integers)
    variables[name] = integers.bools.contains(name) ? lang::Value(value != 0) : value;
  lang::Context context(environment, nullptr);
  Shape sizes =
      context.shape(lang::evaluate(context, environment.globals(), expression), "the size");
  if (sizes.empty() || sizes.size() > 3)
    fail(expression.place, "there are 1 to 3 axes, not {}", sizes.size());
  sizes.resize(3, 1);
  return {sizes[0], sizes[1], sizes[2]};
}

}  // namespace

std::function<Dim3(const Config&)> parse_extent(std::string_view text, const std::string& file) {
  const DefaultFloatMode float_mode;
  const auto syntax = std::make_shared<const lang::ast::Block>(
      lang::parse(make_source(file, trim(text), limits::source_bytes)));
  const auto* statement =
      syntax->size() == 1 ? std::get_if<lang::ast::Evaluate>(&syntax->front().node) : nullptr;
  if (!statement) fail({}, "{} '{}' should be X[,Y[,Z]]", file, text);
  return [syntax, statement](const Config& integers) {
    return evaluate_extent(statement->value, integers);
  };
}

}  // namespace sf
