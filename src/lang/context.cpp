#include "lang/context.hpp"

#include "lang/environment.hpp"
#include "lang/objects.hpp"
#include "lang/outer_state.hpp"
#include "lang/tables.hpp"
#include "lang/traced.hpp"
#include "support/limits.hpp"
#include "support/stack.hpp"

namespace sfjit::lang {

void Context::charge(std::int64_t steps) {
  if (steps > limits::evaluation_steps - steps_) {
    fail("evaluation is over the limit of {} steps; is there a loop without an end?",
         limits::evaluation_steps);
  }
  steps_ += steps;
  if (cancellation && cancellation->requested())
    sfjit::fail<sf::CancelledError>(place, "cancelled");
}

void Context::check_size(std::int64_t items) const {
  if (static_cast<std::size_t>(items) > limits::collection_items) {
    fail("{} items are over the limit of {} for a list, tuple, dict or string", items,
         limits::collection_items);
  }
}

void Context::note_change(Object& owner, const Value& value) {
  if (value.object()) environment.watch_for_cycles(owner);
  if (!is_tracing()) return environment.note_change();
  if (outlives_trace(owner)) has_changed_environment = true;
  for (OuterState* loop : loops) loop->before_change(owner);
}

Context::Descent::Descent(Context& context) : context_(context) {
  context.charge();
  if (context.data_depth_ == limits::nesting || stack_is_low()) {
    context.fail("the data nests deeper than the limit of {}, or holds itself", limits::nesting);
  }
  ++context.data_depth_;
}

trace::Recording& Context::recording() const {
  if (!recording_) fail("this works only inside a kernel");
  return *recording_;
}

trace::Item Context::item(const Value& value) const {
  if (const auto* traced = value.as<Traced>()) return trace::Term{traced->trace, traced->id, {}};
  if (const auto* memory = value.object<Memory>()) return memory->address;
  if (const auto* table = value.object<Table>()) return builder().table(table->constants);
  const auto number = value.literal();
  if (!number) fail("expected a traced value or a number, not {}", value.type_name());
  return trace::literal(*number);
}

Value to_value(const trace::Term& term) {
  if (trace::is_traced(term)) return Traced{term.trace, term.id};
  return integer_value(term.literal);
}

Value to_value(const trace::Item& item) {
  if (const auto* address = std::get_if<trace::Address>(&item)) return make<Memory>(*address);
  return to_value(std::get<trace::Term>(item));
}

Value Context::compute(std::span<const Value> operands, const Formula& formula) {
  if (!is_tracing() && environment.host())
    return environment.host()->compute(*this, operands, formula);
  std::vector<trace::Term> terms;
  for (const Value& operand : operands) terms.push_back(term(operand));
  trace::Builder here = builder();
  return to_value(formula(here, terms));
}

Value Context::apply(ir::Opcode opcode, std::span<const Value> operands) {
  return compute(operands, [opcode](trace::Builder& builder, std::span<const trace::Term> terms) {
    return builder.apply(opcode, terms);
  });
}

bool Context::truth(const Value& value) const {
  if (const auto whole = value.integer()) return *whole != 0;
  if (value.as<Traced>()) fail("a traced value has no truth value. {}", trace::lockstep_rule);
  if (const auto* real = value.as<double>()) return *real != 0;
  if (const auto* scalar = value.as<Code>()) return scalar->code != 0;
  if (const auto* exact = value.object<Exact>()) return exact->value.sign() != 0;
  if (const auto* string = value.object<String>()) return !string->text.empty();
  return value.object() && value.object()->length() != 0;
}

std::int64_t Context::integer(const Value& value, std::string_view role) const {
  if (const auto whole = value.integer()) return *whole;
  if (value.as<Traced>()) {
    fail("{} must be a host integer, such as an sf.constexpr parameter, and not a traced value. {}",
         role, trace::lockstep_rule);
  }
  fail("{} must be an integer, not {}", role, value.type_name());
}

std::int64_t Context::fit(std::optional<std::int64_t> result) const {
  if (!result) fail("the result does not fit into a 64-bit integer");
  return *result;
}

const std::string& Context::string(const Value& value, std::string_view role) const {
  const auto* found = value.object<String>();
  if (!found) fail("{} must be a string, not {}", role, value.type_name());
  return found->text;
}

sf::Shape Context::shape(const Value& value, std::string_view role) {
  if (!value.object<Sequence>()) return {integer(value, role)};
  sf::Shape sizes;
  for (const Value& item : items(value))
    sizes.push_back(integer(item, fmt::format("a size in {}", role)));
  return sizes;
}

Object& Context::iterable(const Value& value) const {
  if (value.as<Traced>()) fail("a traced value cannot be iterated over. {}", trace::lockstep_rule);
  Object* object = value.object();
  if (!object || !object->length()) fail("{} cannot be iterated over", value.type_name());
  return *object;
}

Values Context::items(const Value& value) {
  Object& source = iterable(value);
  const std::int64_t count = source.length().value_or(0);
  check_size(count);
  charge(count);
  Values result;
  result.reserve(count);
  for (std::int64_t position = 0; position < count; ++position)
    result.push_back(source.at(*this, position));
  return result;
}

Value Context::call(const Value& callee, const Arguments& arguments) {
  Object* object = callee.object();
  if (!object) fail("{} cannot be called", callee.type_name());
  const Place caller = place;
  Value result = object->call(*this, arguments);
  place = caller;
  return result;
}

Value Context::call_helper(const Value& callee, const Arguments& arguments) {
  if (!is_tracing()) return call(callee, arguments);
  auto outer = std::exchange(call_site, std::make_shared<const Place>(here()));
  Value result = call(callee, arguments);
  call_site = std::move(outer);
  return result;
}

}  // namespace sfjit::lang
