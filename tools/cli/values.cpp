#include "tools/cli/values.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "lang/environment.hpp"
#include "lang/evaluator.hpp"
#include "lang/parser.hpp"
#include "runtime/launch/policy.hpp"
#include "text/text.hpp"
#include "tools/common/buffers.hpp"
#include "tools/common/errors.hpp"

namespace sfjit::cli {
namespace {

using tools::reject;

std::vector<std::string> split(std::string_view text, const char* marks) {
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(marks));
  return parts;
}

/// "zeros:RxC" or "random:N[:SEED]".
sf::Buffer generated(const std::string& name, std::string_view text) {
  const std::vector<std::string> parts = split(text, ":");
  const bool is_random = parts[0] == "random";
  const auto count = [&](const std::string& digits) {
    const auto value = parse_integer(digits);
    if (!value || *value < 0 || parts.size() > (is_random ? 3 : 2)) {
      reject("{}={} should be zeros:N, zeros:RxC or random:N[:SEED]", name, text);
    }
    return *value;
  };
  sf::Shape shape;
  for (const std::string& size : split(parts[1], "x")) shape.push_back(count(size));
  return is_random ? tools::random_buffer(shape, parts.size() > 2 ? count(parts[2]) : 0)
                   : tools::new_buffer(shape);
}

sf::Buffer listed(const std::string& name, std::string_view text) {
  if (!text.ends_with(']'))
    reject("{}={} has no closing ']'; put a list with spaces in quotes", name, text);
  std::vector<std::string> items = split(text.substr(1, text.size() - 2), ",");
  if (trim(items.back()).empty()) items.pop_back();
  std::vector<std::int16_t> codes;
  runtime::EventTally tally;
  for (const std::string& item : items) {
    const auto value = tools::parse_value(trim(item));
    if (!value)
      reject("{}: the item '{}' at index {} is no number", name, trim(item), codes.size());
    codes.push_back(tally.note(quantize(*value), *value, codes.size()));
  }
  tally.apply_policy(name + ": ");
  return sf::Device().upload_codes(codes);
}

sf::Dim3 evaluate_extent(const lang::ast::Block& syntax, const sf::Config& integers) {
  lang::Environment environment;
  auto& variables = environment.globals()->variables;
  variables["cdiv"] = environment.sf().variables.at("cdiv");
  for (const auto& [name, value] : integers) variables[name] = value;
  lang::Context context(environment, nullptr);
  const lang::ast::Expression& expression = std::get<lang::ast::Evaluate>(syntax[0].node).value;
  sf::Shape sizes =
      context.shape(lang::evaluate(context, environment.globals(), expression), "the size");
  if (sizes.empty() || sizes.size() > 3)
    fail(expression.place, "there are 1 to 3 axes, not {}", sizes.size());
  sizes.resize(3, 1);
  return {sizes[0], sizes[1], sizes[2]};
}

/// An error in an expression of the command line is a wrong command line.
template <class Body>
auto as_option(Body body) {
  try {
    return body();
  } catch (const sf::CompileError& error) {
    throw tools::InputError(error.what());
  }
}

}  // namespace

Values::Values(std::span<const std::string> assignments, tools::ArrayFiles& files) {
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    const std::string name = assignment.substr(0, equals);
    if (!texts_.emplace(name, assignment.substr(equals + 1)).second)
      reject("the argument '{}' is given twice", name);
  }
  for (const auto& [name, text] : texts_)
    arguments_.push_back(sf::arg(name, parse(name, trim(text), files)));
  for (const auto& [name, text] : texts_) {
    if (text.starts_with('@')) resolve_alias(name);
  }
}

sf::Argument Values::parse(const std::string& name, std::string_view text,
                           tools::ArrayFiles& files) {
  if (const auto integer = parse_integer(text)) return *integer;
  if (const auto value = tools::parse_value(text)) {
    if (text.find_first_not_of("+-0123456789") == std::string_view::npos)
      reject("{}={} does not fit into a 64-bit integer", name, text);
    return *value;
  }
  if (text.starts_with("code:")) {
    const auto code = parse_integer(text.substr(5));
    if (!code) reject("{}={} needs an integer after 'code:'", name, text);
    const Quantized held = clamp_code(*code);
    runtime::apply_policy(held.event,
                          describe(held, fmt::format("the argument {}={}", name, text)));
    return sf::Scalar::from_code(held.code);
  }
  sf::Buffer& buffer = buffers_[name];
  if (text.starts_with('@')) return buffer;
  if (text.starts_with('[')) return buffer = listed(name, text);
  if (text.starts_with("zeros:") || text.starts_with("random:"))
    return buffer = generated(name, text);
  if (!tools::ArrayFiles::has_known_extension(text)) {
    reject(
        "{}={} is no value; give a number, code:K, [V, ...], zeros:N, random:N, @NAME, or a .npy, "
        ".csv, .txt or .wav file",
        name, text);
  }
  return buffer = files.read(text);
}

void Values::resolve_alias(const std::string& name) {
  std::string target = name;
  for (std::size_t steps = 0; texts_.at(target).starts_with('@'); ++steps) {
    target = texts_.at(target).substr(1);
    if (!buffers_.contains(target) || steps == texts_.size())
      reject("{}={} names no buffer argument", name, texts_.at(name));
  }
  buffers_.at(name) = buffers_.at(target);
}

sf::Extent parse_extent(const std::string& option, const std::string& text) {
  const auto syntax = as_option([&] {
    return std::make_shared<const lang::ast::Block>(
        lang::parse(make_source(option, trim(text), limits::source_bytes)));
  });
  if (syntax->size() != 1 || !std::holds_alternative<lang::ast::Evaluate>((*syntax)[0].node)) {
    reject("{} '{}' should be X[,Y[,Z]]", option, text);
  }
  return [syntax](const sf::Config& integers) {
    return as_option([&] { return evaluate_extent(*syntax, integers); });
  };
}

}  // namespace sfjit::cli
