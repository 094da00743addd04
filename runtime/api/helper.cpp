// sf::Helper: it turns the public handles into the language's values, and back.
#include "runtime/api/helper.hpp"

#include "lang/environment.hpp"
#include "lang/tables.hpp"
#include "lang/traced.hpp"
#include "support/float_mode.hpp"
#include "trace/active_trace.hpp"

namespace sfjit::runtime {
namespace {

using Object = sf::Helper::Object;
using trace::handle_to;

lang::Value to_language(lang::Context& context, const Object& object) {
  const lang::Context::Descent descent(context);
  return std::visit(
      [&]<class T>(const T& held) -> lang::Value {
        if constexpr (std::same_as<T, std::monostate>) {
          return {};
        } else if constexpr (std::same_as<T, sf::Literal>) {
          return lang::Value::of(held);
        } else if constexpr (std::same_as<T, std::string>) {
          return lang::make<lang::String>(held);
        } else if constexpr (std::same_as<T, sf::Value>) {
          return lang::to_value(sf::Internals::term(held));
        } else if constexpr (std::same_as<T, sf::Pointer> || std::same_as<T, sf::Shared>) {
          return lang::make<lang::Memory>(sf::Internals::address(held));
        } else if constexpr (std::same_as<T, sf::Table>) {
          return lang::make<lang::Table>(trace::constants_of(held));
        } else if constexpr (std::same_as<T, Object::List>) {
          context.check_size(std::ssize(held));
          lang::Values items;
          for (const Object& item : held) items.push_back(to_language(context, item));
          return lang::tuple_of(std::move(items));
        } else {
          return held;
        }
      },
      object.held);
}

Object from_language(lang::Context& context, const lang::Value& value) {
  const lang::Context::Descent descent(context);
  if (value.is_none()) return {};
  if (const auto* flag = value.as<bool>()) return *flag;
  if (const auto* whole = value.as<std::int64_t>()) return *whole;
  if (const auto* real = value.as<double>()) return *real;
  if (const auto* string = value.object<lang::String>()) return string->text;
  if (value.as<lang::Traced>()) return handle_to(context.term(value));
  if (const auto* table = value.object<lang::Table>())
    return handle_to<sf::Table>(table->constants, context.place);
  if (const auto* memory = value.object<lang::Memory>()) {
    if (memory->address.space == trace::Space::shared)
      return handle_to<sf::Shared>(memory->address);
    return handle_to<sf::Pointer>(memory->address);
  }
  if (!value.object<lang::Sequence>())
    context.fail("the helper gives a {}, which only the kernel language has", value.type_name());
  Object::List items;
  for (const lang::Value& item : context.items(value))
    items.push_back(from_language(context, item));
  return items;
}

}  // namespace

Object call_helper(const sf::Helper& helper, const Place& place, const Object::List& arguments,
                   const sf::Helper::Named& named) {
  auto* const environment = static_cast<lang::Environment*>(sf::Internals::state(helper).get());
  if (!environment) fail(place, "this helper has been moved from");
  const DefaultFloatMode float_mode;
  lang::Context context(*environment, nullptr, trace::ActiveTrace::recording());
  context.place = place;
  context.call_site = place.caller;

  Object result;
  environment->run_alone(context, [&] {
    lang::Arguments given;
    for (const Object& each : arguments) given.positional.push_back(to_language(context, each));
    for (const auto& [name, each] : named)
      given.keywords.emplace_back(name, to_language(context, each));
    const lang::Value function =
        environment->globals()->attribute(context, sf::Internals::name(helper));
    result = from_language(context, context.call_helper(function, given));
  });
  return result;
}

}  // namespace sfjit::runtime

namespace sf {

using namespace sfjit;

const Value& Helper::Object::value() const {
  const auto* const traced = std::get_if<Value>(&held);
  if (!traced) fail({}, "what the helper gave is no traced value");
  return *traced;
}

const Helper::Object& Helper::Object::operator[](std::size_t index) const {
  const auto* const items = std::get_if<List>(&held);
  if (!items || index >= items->size())
    fail({}, "what the helper gave has no item at index {}", index);
  return (*items)[index];
}

Helper::Object Helper::operator()(std::initializer_list<Object> arguments, const Named& named,
                                  Here here) const {
  return runtime::call_helper(*this, trace::ActiveTrace::place(here), arguments, named);
}

}  // namespace sf
