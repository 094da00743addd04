#include "runtime/launch/binding.hpp"

#include <algorithm>
#include <bit>

#include "files/text.hpp"
#include "ir/verifier.hpp"
#include "runtime/launch/policy.hpp"
#include "support/internals.hpp"
#include "support/suggestion.hpp"

namespace sfjit::runtime {
namespace {

using sf::Internals;
using trace::Kind;

/// A bool counts as an integer.
std::string describe_kinds(unsigned kinds) {
  if ((kinds & trace::kinds(Kind::host_bool)) != 0) kinds |= trace::kinds(Kind::host_integer);
  constexpr std::array names{"a buffer",   "an int",  "an sf16 scalar",
                             "an integer", "a float", "a string"};
  std::string text;
  for (std::size_t bit = 0; bit < names.size(); ++bit) {
    if ((kinds >> bit & 1) != 0) text += (text.empty() ? "" : " or ") + std::string(names[bit]);
  }
  return text;
}

}  // namespace

void check_buffer_size(std::string_view name, std::int64_t size) {
  if (size > limits::buffer_elements)
    refuse("the argument '{}' has {} elements, over the limit of 2^28", name, size);
}

void check_grid(const sf::Dim3& grid) {
  if (std::min({grid.x, grid.y, grid.z}) < 1 ||
      std::max({grid.x, grid.y, grid.z}) > limits::grid_axis) {
    refuse("the grid ({}, {}, {}) has an axis outside 1..{}", grid.x, grid.y, grid.z,
           limits::grid_axis);
  }
}

Interval bytes_of(const ir::RawArgument& argument, ElementType type) {
  const Wide start = reinterpret_cast<std::uintptr_t>(argument.data),
             size = argument.data ? argument.value : 0;
  return {start, start + size * size_in_bytes(type) - 1};
}

void check_overlaps(const ir::Kernel& kernel, std::span<const ir::RawArgument> arguments,
                    std::size_t at, const ir::RawArgument& argument) {
  const ir::Parameter& own = kernel.parameters[at];
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const ir::Parameter& other = kernel.parameters[position];
    if (other.element == own.element ||
        bytes_of(argument, own.element).meet(bytes_of(arguments[position], other.element)).empty())
      continue;
    refuse("the arguments '{}' and '{}' overlap, and have the different types {} and {}", own.name,
           other.name, to_string(own.element), to_string(other.element));
  }
}

BoundArgument bind(const trace::Parameter& declared, const sf::Argument& argument,
                   const sf::Policy& policy) {
  const auto& value = Internals::value(argument);
  BoundArgument bound{Kind::sf16};
  Quantized quantized;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    bound = {declared.is_constexpr() ? Kind::host_integer : Kind::integer, *integer};
  } else if (const auto* flag = std::get_if<sf::detail::Bool>(&value)) {
    bound = {declared.is_constexpr() ? Kind::host_bool : Kind::integer, flag->value ? 1 : 0};
  } else if (const auto* text = std::get_if<std::string_view>(&value)) {
    bound = {.kind = Kind::host_string, .text = *text};
  } else if (const auto* buffer = std::get_if<const sf::Buffer*>(&value)) {
    if (!(*buffer)->contiguous())
      refuse("the argument '{}' is a view that is not contiguous; copy it first", declared.name);
    check_buffer_size(declared.name, (*buffer)->size());
    if (const ElementType type = (*buffer)->element_type();
        declared.accepts == trace::kinds(Kind::buffer) && declared.element.value_or(type) != type) {
      refuse("the argument '{}' must be a buffer of {}, not of {}", declared.name,
             to_string(*declared.element), to_string(type));
    }
    bound = {Kind::buffer, (*buffer)->size(), *buffer};
  } else if (const auto* scalar = std::get_if<sf::Scalar>(&value)) {
    if (scalar->bits() != 16)
      refuse("the argument '{}' is sf{}, and only sf16 launches; widen it", declared.name,
             scalar->bits());
    bound.value = scalar->code();
  } else if (const auto* literal = std::get_if<sf::Literal>(&value);
             literal && declared.is_constexpr()) {
    bound = is_bool(*literal) ? BoundArgument{Kind::host_bool, integer_value(*literal)}
            : is_integer(*literal)
                ? BoundArgument{Kind::host_integer, integer_value(*literal)}
                : BoundArgument{Kind::host_float,
                                std::bit_cast<std::int64_t>(nearest_double(*literal))};
  } else if (literal) {
    quantized = quantize(*literal);
    bound.value = quantized.code;
    bound.literal = literal;
  } else if (std::holds_alternative<const sf::HostArray*>(value)) {
    refuse("the argument '{}' is a host array; copy it to a device with upload", declared.name);
  } else {
    refuse("the argument '{}' does not fit into a 64-bit signed integer", declared.name);
  }
  if ((declared.accepts & trace::kinds(bound.kind)) == 0) {
    const char* const why = declared.is_constexpr()           ? " (it is a constexpr)"
                            : bound.kind == Kind::host_string ? " (it is no constexpr)"
                                                              : "";
    refuse("the argument '{}' must be {}{}, not {}", declared.name,
           describe_kinds(declared.accepts), why, describe_kinds(trace::kinds(bound.kind)));
  }
  if (action_for(quantized.event, policy) != sf::Action::ignore) {
    const sf::PolicyScope scope(policy);
    const std::string number = sfjit::to_string(std::get<sf::Literal>(value));
    apply_policy(quantized.event,
                 describe(quantized, fmt::format("the argument {}={}", declared.name, number)));
  }
  return bound;
}

Binding::Binding(const trace::Definition& definition, std::span<const sf::Argument> arguments)
    : definition_(definition), slots_(definition.parameters.size()) {
  const std::vector<trace::Parameter>& parameters = definition.parameters;
  std::size_t next = 0;
  for (const sf::Argument& argument : arguments) {
    const std::string_view name = Internals::name(argument);
    const std::size_t at =
        name.empty()
            ? next++
            : std::ranges::find(parameters, name, &trace::Parameter::name) - parameters.begin();
    if (at == parameters.size() && name.empty()) {
      refuse("'{}' takes {}, not {}", definition.name, counted(parameters.size(), "argument"),
             arguments.size());
    }
    if (at == parameters.size()) {
      refuse("'{}' has no parameter '{}'{}", definition.name, name,
             suggestion(name, trace::names_of(parameters)));
    }
    if (slots_[at].filled) refuse("the argument '{}' is given twice", parameters[at].name);
    fill(at, argument);
  }
}

void Binding::fill(std::size_t parameter, const sf::Argument& argument) {
  const trace::Parameter& declared = definition_.parameters[parameter];
  const BoundArgument bound = bind(declared, argument, sf::current_policy());
  for (std::size_t other = 0; bound.buffer && other < slots_.size(); ++other) {
    if (const sf::Buffer* known = slots_[other].buffer;
        known && known->device() != bound.buffer->device()) {
      refuse("the arguments '{}' and '{}' are on different devices, {} and {}",
             definition_.parameters[other].name, declared.name, known->device().name(),
             bound.buffer->device().name());
    }
  }
  slots_[parameter] = {bound, true};
}

void Binding::complete(const sf::Config* config) {
  for (std::size_t at = 0; at < slots_.size(); ++at) {
    const trace::Parameter& parameter = definition_.parameters[at];
    if (slots_[at].filled) continue;
    if (config && config->contains(parameter.name)) {
      const std::int64_t value = config->at(parameter.name);
      fill(at, config->bools.contains(parameter.name) ? sf::Argument(value != 0) : value);
    } else if (parameter.fallback) {
      fill(at, *parameter.fallback);
    } else {
      refuse("'{}' is missing its argument '{}'", definition_.name, parameter.name);
    }
  }
}

PerParameter<trace::StaticArgument> Binding::static_arguments() const {
  PerParameter<trace::StaticArgument> arguments;
  for (const Slot& slot : slots_) {
    arguments.push_back({slot.kind, slot.buffer ? slot.buffer->element_type() : ElementType::sf16,
                         is_constexpr(slot.kind) ? slot.value : 0, std::string(slot.text)});
  }
  return arguments;
}

PerParameter<ir::RawArgument> Binding::dynamic_arguments() const {
  PerParameter<ir::RawArgument> arguments;
  for (const Slot& slot : slots_) {
    if (!is_constexpr(slot.kind))
      arguments.push_back({slot.buffer ? slot.buffer->address() : nullptr, slot.value});
  }
  return arguments;
}

PerParameter<BoundArgument> Binding::bound_arguments() const {
  PerParameter<BoundArgument> arguments;
  for (const BoundArgument& slot : slots_) {
    if (!is_constexpr(slot.kind)) arguments.push_back(slot);
  }
  return arguments;
}

std::vector<sf::Buffer> Binding::buffers() const {
  std::vector<sf::Buffer> buffers;
  for (const Slot& slot : slots_) {
    if (slot.buffer) buffers.push_back(*slot.buffer);
  }
  return buffers;
}

PerParameter<std::size_t> Binding::read_only_buffers() const {
  PerParameter<std::size_t> positions;
  std::size_t at = 0;
  for (const Slot& slot : slots_) {
    if (slot.buffer && !slot.buffer->writable()) positions.push_back(at);
    if (!is_constexpr(slot.kind)) ++at;
  }
  return positions;
}

void Binding::replace_buffers(std::span<const sf::Buffer> buffers) {
  const sf::Buffer* next = buffers.data();
  for (Slot& slot : slots_) {
    if (slot.buffer) slot.buffer = next++;
  }
}

std::vector<std::int64_t> Binding::scalars() const {
  std::vector<std::int64_t> scalars;
  for (const Slot& slot : slots_) {
    if (!slot.buffer && !is_constexpr(slot.kind)) scalars.push_back(slot.value);
  }
  return scalars;
}

sf::Device Binding::device() const {
  const auto slot = std::ranges::find(slots_, Kind::buffer, &Slot::kind);
  return slot == slots_.end() ? sf::Device() : slot->buffer->device();
}

std::vector<std::int64_t> Binding::tuning_key() const {
  std::vector<std::int64_t> key;
  for (std::size_t at = 0; at < slots_.size(); ++at) {
    const Slot& slot = slots_[at];
    // A constexpr that the launch passes overrides the configs, so it changes the contest too.
    const bool named =
        definition_.tuning &&
        std::ranges::count(definition_.tuning->key, definition_.parameters[at].name) > 0;
    if (!named && !is_constexpr(slot.kind)) continue;
    key.insert(key.end(), {static_cast<std::int64_t>(at),
                           slot.filled ? static_cast<std::int64_t>(slot.kind) : 0, slot.value});
    key.push_back(std::ssize(slot.text));
    key.insert(key.end(), slot.text.begin(), slot.text.end());
    if (!slot.buffer) continue;
    key.insert(key.end(), {static_cast<std::int64_t>(slot.buffer->element_type()),
                           std::ssize(slot.buffer->shape())});
    key.insert(key.end(), slot.buffer->shape().begin(), slot.buffer->shape().end());
  }
  return key;
}

sf::Dim3 Binding::size_of(const sf::Extent& extent) const {
  if (!Internals::function(extent)) return Internals::size(extent).value_or(sf::Dim3());
  sf::Config integers;
  for (std::size_t at = 0; at < slots_.size(); ++at) {
    const Slot& slot = slots_[at];
    const std::string& name = definition_.parameters[at].name;
    if (slot.kind == Kind::host_bool) integers.bools.insert(name);
    if (slot.kind == Kind::integer || slot.kind == Kind::host_integer ||
        slot.kind == Kind::host_bool)
      integers[name] = slot.value;
  }
  return Internals::function(extent)(integers);
}

sf::Dim3 Binding::grid(const sf::Launch& how) const {
  const sf::Dim3 grid = size_of(how.grid);
  check_grid(grid);
  return grid;
}

std::optional<sf::Dim3> Binding::block(const sf::Launch& how) const {
  if (!how.block) {
    if (definition_.thread_style)
      refuse("'{}' is a thread kernel, and needs a block", definition_.name);
    return std::nullopt;
  }
  if (!definition_.thread_style)
    refuse("'{}' is a block kernel, and takes no block", definition_.name);
  const sf::Dim3 block = size_of(how.block);
  ir::check_block(block);
  return block;
}

}  // namespace sfjit::runtime
