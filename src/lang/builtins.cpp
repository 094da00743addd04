// Python's built-ins, Fraction and Decimal, as far as the language has them.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "files/text.hpp"
#include "lang/environment.hpp"
#include "lang/library.hpp"
#include "lang/native.hpp"
#include "lang/numbers.hpp"

namespace sfjit::lang {
namespace {

Value range(Call& call) {
  if (call.rest.empty() || call.rest.size() > 3)
    call.context.fail("range() takes 1 to 3 arguments");
  if (std::ranges::any_of(call.rest, &Value::as<Traced>)) {
    call.context.fail(
        "range() takes host integers; for a traced bound, write sf.fori_loop(lower, upper, body, "
        "init). {}",
        trace::lockstep_rule);
  }
  std::vector<std::int64_t> given;
  for (const Value& value : call.rest)
    given.push_back(call.context.integer(value, "a bound of range()"));
  if (given.size() == 1) given.insert(given.begin(), 0);
  given.push_back(1);
  if (given[2] == 0) call.context.fail("the step of range() cannot be 0");
  return make<Range>(Progression::between(given[0], given[1], given[2]));
}

Value extreme(Call& call, Operator better, std::string_view for_tiles) {
  Context& context = call.context;
  if (std::ranges::any_of(call.rest,
                          [](const Value& value) { return value.as<Traced>() != nullptr; })) {
    context.fail("Python's min and max branch on their arguments; use {}. {}", for_tiles,
                 trace::lockstep_rule);
  }
  const Values items = call.rest.size() == 1 ? context.items(call.rest[0]) : call.rest;
  if (items.empty()) context.fail("there is no item to choose from");
  Value best = items[0];
  for (const Value& item : std::span(items).subspan(1)) {
    if (context.truth(binary(context, better, item, best))) best = item;
  }
  return best;
}

Value to_int(Call& call) {
  if (!call.has(0)) return std::int64_t{0};
  const Value value = call[0];
  const auto* string = value.object<String>();
  if (!string) return call.context.fit(to_rational(call.context, value).truncate().to_integer());
  const auto parsed = parse_integer(trim(string->text));
  if (!parsed) call.context.fail("{} is no 64-bit integer", repr(call.context, value));
  return *parsed;
}

Value to_float(Call& call) {
  if (!call.has(0)) return 0.0;
  const Value value = call[0];
  const auto* string = value.object<String>();
  if (!string) return to_double(call.context, value);
  const auto parsed = parse_float(trim(string->text));
  if (!parsed) call.context.fail("{} is no number", repr(call.context, value));
  return *parsed;
}

Value round_number(Call& call) {
  Context& context = call.context;
  const Value number = call[0];
  if (call[1].is_none()) return context.fit(to_rational(context, number).round().to_integer());
  if (number.as<double>() && !std::isfinite(*number.as<double>())) return call[0];
  const Rational scale = Rational(10).power(call.integer(1, "the number of digits"));
  context.charge(scale.bits() + 32);
  const Rational rounded = (to_rational(context, number) * scale).round() / scale;
  if (const auto* exact = number.object<Exact>()) return make<Exact>(rounded, exact->is_decimal);
  if (number.integer()) return context.fit(rounded.to_integer());
  return std::copysign(rounded.to_double(), to_double(context, number));
}

Value sum(Call& call) {
  Value total = call.has(1) ? call[1] : Value(std::int64_t{0});
  for (const Value& item : call.context.items(call[0]))
    total = binary(call.context, Operator::add, total, item);
  return total;
}

Value zipped(Context& context, const Values& sources) {
  std::int64_t count = sources.empty() ? 0 : INT64_MAX;
  for (const Value& source : sources)
    count = std::min(count, context.iterable(source).length().value_or(0));
  context.check_size(count);
  context.charge(count * (std::ssize(sources) + 2));
  Values rows;
  for (std::int64_t position = 0; position < count; ++position) {
    Values row;
    for (const Value& source : sources) row.push_back(source.object()->at(context, position));
    rows.push_back(tuple_of(std::move(row)));
  }
  return list_of(std::move(rows));
}

Value enumerate(Call& call) {
  const Progression numbers = Progression::between(call.integer(1, "the start"), INT64_MAX, 1);
  return zipped(call.context, {make<Range>(numbers), call[0]});
}

Values items_given(Call& call) { return call.has(0) ? call.context.items(call[0]) : Values(); }

Value reversed(Call& call) {
  Values items = items_given(call);
  std::ranges::reverse(items);
  return list_of(std::move(items));
}

Value print(Call& call) {
  Context& context = call.context;
  const Value separator = call[0], end = call[1];
  std::string text;
  for (std::size_t at = 0; at < call.rest.size(); ++at) {
    if (at > 0) text += separator.is_none() ? " " : context.string(separator, "sep");
    text += str(context, call.rest[at]);
    context.check_size(std::ssize(text) / 16);
  }
  text += end.is_none() ? "\n" : context.string(end, "end");
  context.charge(std::ssize(text) + 16);
  if (context.is_rehearsing) return {};
  if (context.environment.host() && !context.is_tracing()) {
    context.environment.host()->print(text);
  } else {
    std::fwrite(text.data(), 1, text.size(), stderr);
  }
  return {};
}

Rational parse_exact(Context& context, std::string_view text) {
  context.charge(std::ssize(text) + 32);
  const auto value = Rational::parse(text);
  if (!value) context.fail("'{}' is no number", text);
  context.charge(value->bits());
  return *value;
}

Value ratio(Context& context, const Rational& top, const Rational& bottom) {
  if (bottom.sign() == 0) context.fail("division by zero");
  return make<Exact>(top / bottom, false);
}

Value fraction(Call& call) {
  Context& context = call.context;
  const Value top = call.has(0) ? call[0] : Value(std::int64_t{0});
  if (call.has(1)) {
    if (top.as<double>() || call[1].as<double>())
      context.fail("a Fraction of two numbers takes no floats");
    return ratio(context, to_rational(context, top), to_rational(context, call[1]));
  }
  if (!top.object<String>()) return make<Exact>(to_rational(context, top), false);
  const std::string_view text = top.object<String>()->text;
  const std::size_t slash = text.find('/');
  return ratio(
      context, parse_exact(context, text.substr(0, slash)),
      slash == std::string_view::npos ? Rational(1) : parse_exact(context, text.substr(slash + 1)));
}

Value decimal(Call& call) {
  const Value value = call.has(0) ? call[0] : Value(std::int64_t{0});
  if (const auto* exact = value.object<Exact>(); exact && !exact->is_decimal) {
    call.context.fail("a Decimal cannot be made from a Fraction");
  }
  const auto* string = value.object<String>();
  if (!string) return make<Exact>(to_rational(call.context, value), true);
  // NaN and the infinities have no exact value, and floats stand in for them.
  if (string->text.find_first_of("nN") != std::string::npos) return to_float(call);
  return make<Exact>(parse_exact(call.context, string->text), true);
}

}  // namespace

void add_builtins(Scope& scope) {
  const auto add = [&](const char* signature, Native::Body body) {
    define(scope, signature, "As in Python.", std::move(body));
  };
  add("range(*bounds)", range);
  add("len(items)",
      [](Call& call) { return Value(call.context.iterable(call[0]).length().value_or(0)); });
  add("min(*items)",
      [](Call& call) { return extreme(call, Operator::less, "sf.minimum or sf.min"); });
  add("max(*items)",
      [](Call& call) { return extreme(call, Operator::greater, "sf.maximum or sf.max"); });
  add("abs(x)", [](Call& call) { return unary(call.context, UnaryOperator::absolute, call[0]); });
  add("int(x=0)", to_int);
  add("float(x=0)", to_float);
  add("round(number, ndigits=None)", round_number);
  add("sum(items, start=0)", sum);
  add("tuple(items=[])", [](Call& call) { return tuple_of(items_given(call)); });
  add("list(items=[])", [](Call& call) { return list_of(items_given(call)); });
  add("reversed(items)", reversed);
  add("enumerate(items, start=0)", enumerate);
  add("zip(*sequences)", [](Call& call) { return zipped(call.context, call.rest); });
  add("print(*values, sep=' ', end='\\n')", print);
}

Value fraction_class() {
  return make<Native>("Fraction(numerator=0, denominator=1)", "An exact fraction.", fraction);
}

Value decimal_class() {
  return make<Native>("Decimal(value=0)", "An exact decimal number.", decimal);
}

}  // namespace sfjit::lang
