#include "trace/definition.hpp"

#include <algorithm>
#include <bit>

#include "support/suggestion.hpp"

namespace sfjit::trace {
namespace {

Symbol declare(Builder builder, const std::string& name, const StaticArgument& argument) {
  switch (argument.kind) {
    case Kind::buffer: return builder.buffer_parameter(name, argument.element);
    case Kind::integer: return builder.scalar_parameter(name, ir::ParameterKind::integer);
    case Kind::sf16: return builder.scalar_parameter(name, ir::ParameterKind::sf16);
    case Kind::host_float: return std::bit_cast<double>(argument.constant);
    case Kind::host_string: return argument.text;
    case Kind::host_bool: return argument.constant != 0;
    default: return argument.constant;
  }
}

}  // namespace

void set_body(Definition& definition, Body body) {
  definition.trace = [name = definition.name, names = names_of(definition.parameters),
                      body = std::move(body)](const Request& request) {
    const LabelScope unlabelled(nullptr);
    Recording recording(name, request.block, request.on_literal);
    std::vector<Symbol> symbols;
    symbols.reserve(names.size());
    for (std::size_t at = 0; at < names.size(); ++at) {
      symbols.push_back(declare({recording, {}}, names[at], request.arguments[at]));
    }
    body(recording, symbols, request);
    return std::move(recording).finish();
  };
}

Parameter parameter_for(const ir::Parameter& traced) {
  return {.name = traced.name, .accepts = kinds(kind_of(traced.kind)), .element = traced.element};
}

Definition define(ir::Kernel kernel) {
  Definition definition{kernel.name, {}, kernel.block.has_value()};
  for (const ir::Parameter& parameter : kernel.parameters)
    definition.parameters.push_back(parameter_for(parameter));
  definition.trace = [kernel = std::move(kernel)](const Request& request) {
    if (const auto& block = kernel.block; block && request.block != block) {
      refuse("the IR of '{}' was traced for the block ({}, {}, {}), and takes no other",
             kernel.name, block->x, block->y, block->z);
    }
    return kernel;
  };
  return definition;
}

std::vector<std::string> names_of(std::span<const Parameter> parameters) {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  return names;
}

std::optional<std::string> tuning_problem(const Tuning& tuning,
                                          std::span<const Parameter> parameters) {
  const std::vector<std::string> names = names_of(parameters);
  if (tuning.configs.empty()) return "autotuning needs at least one config";
  for (const sf::Config& config : tuning.configs) {
    for (const auto& [name, value] : config) {
      const auto found = std::ranges::find(parameters, name, &Parameter::name);
      if (found == parameters.end() || !found->is_constexpr()) {
        return fmt::format("a config sets '{}', which is no constexpr parameter{}", name,
                           suggestion(name, names));
      }
    }
  }
  for (const std::string& name : tuning.key) {
    if (std::ranges::count(names, name) == 0) {
      return fmt::format("the key '{}' is no parameter{}", name, suggestion(name, names));
    }
  }
  return std::nullopt;
}

}  // namespace sfjit::trace
