#include "lang/value.hpp"

#include <atomic>

#include "lang/context.hpp"
#include "lang/misspelling.hpp"
#include "lang/objects.hpp"
#include "number/quantize.hpp"

namespace sfjit::lang {
namespace {

std::atomic<std::uint64_t> last_moment = 0;

}  // namespace

std::optional<std::int64_t> Value::integer() const {
  if (const auto* value = as<std::int64_t>()) return *value;
  if (const auto* value = as<bool>()) return *value ? 1 : 0;
  return std::nullopt;
}

Value Value::fixed(const sf::Literal& number) {
  Value value(integer_value(number));
  // The real must round to the int again, which at a tie the nearest double of a fraction may not.
  const double real = sf::unrounded(number), whole = nearest_double(number);
  if (is_fixed(number))
    value.unrounded_ = std::nearbyint(real) == whole ? real : std::nextafter(real, whole);
  return value;
}

Value Value::of(const sf::Literal& number) {
  if (is_bool(number)) return integer_value(number) != 0;
  return is_integer(number) ? fixed(number) : Value(nearest_double(number));
}

std::optional<sf::Literal> Value::literal() const {
  if (!std::isnan(unrounded_)) return sf::fixed(unrounded_, 0);
  if (const auto* value = as<bool>()) return *value;
  if (const auto* value = as<std::int64_t>()) return *value;
  if (const auto* value = as<double>()) return *value;
  if (const auto* value = as<Code>()) return static_cast<double>(value->code) / code_scale;
  if (const auto* exact = object<Exact>()) return exact->value.to_literal();
  return std::nullopt;
}

std::string Value::type_name() const {
  if (const Object* held = object()) return held->type_name();
  constexpr std::array names{"None", "bool", "int", "float", "traced value", "sf16 scalar"};
  return names[held_.index()];
}

Object::Object() : birth_(last_moment) {}

std::uint64_t Object::now() { return ++last_moment; }

std::string Object::repr(Context&) const { return fmt::format("<{}>", type_name()); }

Value Object::attribute(Context& context, const std::string& name) {
  context.fail("{} has no attribute '{}'{}", type_name(), name, near_name(name, attribute_names()));
}

Value Object::item(Context& context, const Value&) {
  context.fail("{} cannot be indexed", type_name());
}

void Object::set_item(Context& context, const Value&, const Value&) {
  context.fail("the items of {} cannot be assigned to", type_name());
}

Value Object::call(Context& context, const Arguments&) {
  context.fail("{} cannot be called", type_name());
}

std::shared_ptr<void> Object::enter(Context& context) {
  context.fail("'with' needs sf.predicate(mask), not {}", type_name());
}

void dispose(Object* object) {
  static thread_local Object* waiting = nullptr;
  static thread_local bool is_deleting = false;
  object->next_to_delete_ = std::exchange(waiting, object);
  if (std::exchange(is_deleting, true)) return;
  while (waiting) delete std::exchange(waiting, waiting->next_to_delete_);
  is_deleting = false;
}

std::string repr(Context& context, const Value& value) {
  const Context::Descent descent(context);
  if (const Object* object = value.object()) {
    std::string text = object->repr(context);
    context.charge(std::ssize(text) / 8);
    return text;
  }
  if (value.as<Traced>()) {
    return fmt::format("<traced {}>", to_string(context.builder().type_of(context.term(value))));
  }
  if (const auto* scalar = value.as<Code>()) return format_code(scalar->code);
  const auto number = value.literal();
  return number ? to_string(*number) : "None";
}

std::string str(Context& context, const Value& value) {
  if (const auto* string = value.object<String>()) return string->text;
  if (const auto* exact = value.object<Exact>()) return exact->text();
  return repr(context, value);
}

}  // namespace sfjit::lang
