#include "lang/numbers.hpp"

#include <cmath>

#include "lang/context.hpp"
#include "lang/objects.hpp"
#include "number/quantize.hpp"
#include "support/wrapping.hpp"

namespace sfjit::lang {
namespace {

constexpr int decimal_digits = 28;  // Python's default context

bool divides(Operator op) {
  return op == Operator::divide || op == Operator::floor_divide || op == Operator::modulo;
}

std::int64_t narrowed(Context& context, __int128_t exact) {
  const auto low = static_cast<std::int64_t>(exact);
  return context.fit(low == exact ? std::optional(low) : std::nullopt);
}

std::optional<Value> on_floats(Context& context, Operator op, double a, double b) {
  const bool inverts = op == Operator::power && b < 0 && std::isfinite(b);
  if ((divides(op) && b == 0) || (inverts && a == 0)) context.fail("division by zero");
  switch (op) {
    case Operator::add: return a + b;
    case Operator::subtract: return a - b;
    case Operator::multiply: return a * b;
    case Operator::divide: return a / b;
    case Operator::floor_divide:
    case Operator::modulo: {
      const double rest = std::fmod(a, b);
      const bool adjust = rest != 0 && (rest < 0) != (b < 0);
      if (op == Operator::modulo) return adjust ? rest + b : std::copysign(rest, b);
      const double quotient = (a - rest) / b - (adjust ? 1 : 0), floor = std::floor(quotient);
      if (quotient == 0) return std::copysign(0.0, a / b);
      return quotient - floor > 0.5 ? floor + 1 : floor;  // it may be just below an integer
    }
    case Operator::power: {
      const double result = std::pow(a, b);
      if (std::isfinite(a) && std::isfinite(b) && !std::isfinite(result)) {
        context.fail("{} ** {} is {}", a, b, std::isnan(result) ? "no real number" : "too large");
      }
      return result;
    }
    default: return std::nullopt;
  }
}

std::int64_t integer_power(Context& context, std::int64_t base, std::int64_t exponent) {
  std::int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 != 0) result = narrowed(context, __int128_t{result} * base);
    if (exponent > 1) base = narrowed(context, __int128_t{base} * base);
  }
  return result;
}

Value on_integers(Context& context, Operator op, std::int64_t a, std::int64_t b) {
  if (divides(op) && b == 0) context.fail("division by zero");
  if ((op == Operator::shift_left || op == Operator::shift_right) && b < 0) {
    context.fail("a shift's count cannot be negative");
  }
  const __int128_t wide = a;
  switch (op) {
    case Operator::bit_or: return a | b;
    case Operator::bit_xor: return a ^ b;
    case Operator::bit_and: return a & b;
    case Operator::shift_left: return narrowed(context, wide << std::min<std::int64_t>(b, 64));
    case Operator::shift_right: return a >> std::min<std::int64_t>(b, 63);
    case Operator::add: return narrowed(context, wide + b);
    case Operator::subtract: return narrowed(context, wide - b);
    case Operator::multiply: return narrowed(context, wide * b);
    case Operator::floor_divide: return b == -1 ? narrowed(context, -wide) : floor_div(a, b);
    case Operator::modulo: return floor_mod(a, b);
    default: return integer_power(context, a, b);
  }
}

/// Whether a double holds the integer exactly.
bool is_small(std::int64_t value) { return value >= -(1LL << 53) && value <= 1LL << 53; }

std::optional<Rational> on_rationals(Context& context, Operator op, const Rational& a,
                                     const Rational& b, bool decimal) {
  const bool inverts = op == Operator::power && b.sign() < 0;
  if ((divides(op) && b.sign() == 0) || (inverts && a.sign() == 0))
    context.fail("division by zero");
  const auto quotient = [&] { return decimal ? (a / b).truncate() : (a / b).floor(); };
  switch (op) {
    case Operator::add: return a + b;
    case Operator::subtract: return a - b;
    case Operator::multiply: return a * b;
    case Operator::divide: return a / b;
    case Operator::floor_divide: return quotient();
    case Operator::modulo: return a - quotient() * b;
    case Operator::power:
      if (const auto exponent = b.to_integer()) return a.power(*exponent);
      return std::nullopt;
    default: return std::nullopt;
  }
}

Value exact_value(Context& context, const Rational& value, bool decimal) {
  context.charge(value.bits() + (decimal ? 64 : 16));
  return make<Exact>(decimal ? value.round_to_digits(decimal_digits) : value, decimal);
}

bool is_decimal(const Value& value) {
  return value.object<Exact>() && value.object<Exact>()->is_decimal;
}

}  // namespace

bool is_number(const Value& value) {
  return value.integer() || value.as<double>() || value.object<Exact>();
}

double to_double(Context& context, const Value& value) {
  if (const auto* real = value.as<double>()) return *real;
  if (const auto integer = value.integer()) return static_cast<double>(*integer);
  return to_rational(context, value).to_double();
}

Rational to_rational(Context& context, const Value& value) {
  context.charge(8);
  if (const auto* exact = value.object<Exact>()) {
    context.charge(exact->value.bits() / 2);
    return exact->value;
  }
  if (const auto integer = value.integer()) return Rational(*integer);
  if (const auto* scalar = value.as<Code>()) return Rational(scalar->code) / Rational(code_scale);
  if (value.as<Traced>())
    context.fail("a traced value is no host number. {}", trace::lockstep_rule);
  const auto* real = value.as<double>();
  if (!real) context.fail("expected a number, not {}", value.type_name());
  if (!std::isfinite(*real)) context.fail("{} has no exact value", *real);
  return Rational::from_double(*real);
}

std::optional<Value> arithmetic(Context& context, Operator op, const Value& a, const Value& b) {
  const auto x = a.integer(), y = b.integer();
  const auto as_floats = [&] {
    return on_floats(context, op, to_double(context, a), to_double(context, b));
  };
  if (x && y) {
    if (op == Operator::divide && *y != 0 && !(is_small(*x) && is_small(*y))) {
      return (to_rational(context, a) / to_rational(context, b)).to_double();
    }
    if (op == Operator::divide || (op == Operator::power && *y < 0)) return as_floats();
    const Value result = on_integers(context, op, *x, *y);
    const bool logical = a.as<bool>() && b.as<bool>() && op <= Operator::bit_and;
    return logical ? Value(context.truth(result)) : result;
  }
  const bool decimal = is_decimal(a) || is_decimal(b);
  if (decimal && !((x || is_decimal(a)) && (y || is_decimal(b)))) return std::nullopt;
  if (a.as<double>() || b.as<double>()) return as_floats();
  if (x && op == Operator::power && !decimal) {
    const std::int64_t exponent = to_rational(context, b).to_integer().value_or(-1);
    if (exponent >= 0) return integer_power(context, *x, exponent);
  }
  const auto result =
      on_rationals(context, op, to_rational(context, a), to_rational(context, b), decimal);
  if (!result) return decimal ? std::nullopt : as_floats();
  if (op == Operator::floor_divide && !decimal) return context.fit(result->to_integer());
  return exact_value(context, *result, decimal);
}

std::optional<Value> arithmetic(Context& context, UnaryOperator op, const Value& a) {
  if (op == UnaryOperator::invert) {
    const auto integer = a.integer();
    return integer ? std::optional<Value>(~*integer) : std::nullopt;
  }
  if (const auto* real = a.as<double>()) {
    return op == UnaryOperator::negate     ? -*real
           : op == UnaryOperator::absolute ? std::abs(*real)
                                           : *real;
  }
  if (const auto number = a.literal(); op == UnaryOperator::negate && number && is_fixed(*number))
    return Value::fixed(sf::fixed(-sf::unrounded(*number), 0));
  const Value zero = std::int64_t{0};
  const bool flip = op == UnaryOperator::negate ||
                    (op == UnaryOperator::absolute && compare_numbers(context, a, zero) < 0);
  return arithmetic(context, flip ? Operator::subtract : Operator::add, zero, a);
}

std::partial_ordering compare_numbers(Context& context, const Value& a, const Value& b) {
  if (const auto x = a.integer(), y = b.integer(); x && y) return *x <=> *y;
  const auto special = [](const Value& v) {
    return v.as<double>() && !std::isfinite(*v.as<double>());
  };
  if (special(a) || special(b)) {
    return (special(a) ? *a.as<double>() : 0) <=> (special(b) ? *b.as<double>() : 0);
  }
  const auto is_plain = [](const Value& v) {
    return v.as<double>() || is_small(v.integer().value_or(INT64_MAX));
  };
  if (is_plain(a) && is_plain(b)) return to_double(context, a) <=> to_double(context, b);
  return to_rational(context, a) <=> to_rational(context, b);
}

}  // namespace sfjit::lang
