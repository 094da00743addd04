// Python's math module, as far as the design of filters and tables needs it.
#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "lang/library.hpp"
#include "lang/native.hpp"
#include "lang/numbers.hpp"
#include "support/interval.hpp"

namespace sfjit::lang {
namespace {

constexpr const char* as_in_python = "As in Python.";

double real(Call& call, std::size_t parameter) {
  if (call[parameter].as<Traced>())
    call.context.fail(
        "math takes host numbers; for a traced value make f = sf.tabulate(function), and call "
        "f(v)");
  return to_double(call.context, call[parameter]);
}

/// Python raises where C gives NaN or an infinity for arguments that are neither.
Value checked(Call& call, const char* name, std::initializer_list<double> arguments,
              double result) {
  const auto all = [&](auto holds) { return std::ranges::all_of(arguments, holds); };
  if ((std::isnan(result) && all([](double x) { return !std::isnan(x); })) ||
      (std::isinf(result) && all([](double x) { return std::isfinite(x); })))
    call.context.fail("math.{}({}) has no finite value", name, fmt::join(arguments, ", "));
  return result;
}

Value logarithm(Call& call) {
  const double x = real(call, 0), base = call.has(1) ? real(call, 1) : std::numbers::e;
  if (x <= 0 || base <= 0 || base == 1)
    call.context.fail("math.log({}{}) has no finite value", x,
                      call.has(1) ? fmt::format(", {}", base) : "");
  return call.has(1) ? std::log(x) / std::log(base) : std::log(x);
}

void add_real_functions(Scope& math) {
  const auto of_one = [&](const char* name, double (*function)(double)) {
    define(math, fmt::format("math.{}(x)", name), as_in_python, [=](Call& call) {
      const double x = real(call, 0);
      return checked(call, name, {x}, function(x));
    });
  };
  const auto of_two = [&](const char* name, double (*function)(double, double)) {
    define(math, fmt::format("math.{}(x, y)", name), as_in_python, [=](Call& call) {
      const double x = real(call, 0), y = real(call, 1);
      return checked(call, name, {x, y}, function(x, y));
    });
  };
  // clang-format off
  of_one("sin", ::sin);    of_one("cos", ::cos);      of_one("tan", ::tan);
  of_one("asin", ::asin);  of_one("acos", ::acos);    of_one("atan", ::atan);
  of_one("sinh", ::sinh);  of_one("cosh", ::cosh);    of_one("tanh", ::tanh);
  of_one("asinh", ::asinh);  of_one("acosh", ::acosh);  of_one("atanh", ::atanh);
  of_one("exp", ::exp);    of_one("exp2", ::exp2);    of_one("expm1", ::expm1);
  of_one("log2", ::log2);  of_one("log10", ::log10);  of_one("log1p", ::log1p);
  of_one("sqrt", ::sqrt);  of_one("cbrt", ::cbrt);    of_one("fabs", ::fabs);
  of_one("erf", ::erf);    of_one("erfc", ::erfc);    of_one("gamma", ::tgamma);
  of_two("atan2", ::atan2);  of_two("hypot", ::hypot);  of_two("pow", ::pow);
  of_two("fmod", ::fmod);    of_two("copysign", ::copysign);
  // clang-format on
  of_one("degrees", [](double x) { return x * (180 / std::numbers::pi); });
  of_one("radians", [](double x) { return x * (std::numbers::pi / 180); });
  define(math, "math.log(x, base=e)", as_in_python, logarithm);
  define(math, "math.isnan(x)", as_in_python,
         [](Call& call) { return Value(std::isnan(real(call, 0))); });
  define(math, "math.isinf(x)", as_in_python,
         [](Call& call) { return Value(std::isinf(real(call, 0))); });
  define(math, "math.isfinite(x)", as_in_python,
         [](Call& call) { return Value(std::isfinite(real(call, 0))); });
}

std::int64_t natural(Call& call, std::size_t parameter) {
  const std::int64_t number = call.integer(parameter, "the argument");
  if (number < 0) call.context.fail("the argument cannot be negative, as {} is", number);
  return number;
}

std::int64_t fitted(Call& call, Wide number) {
  return call.context.fit(number <= INT64_MAX ? std::optional<std::int64_t>(number) : std::nullopt);
}

Value factorial(Call& call) {
  std::int64_t product = 1;
  for (std::int64_t factor = natural(call, 0); factor > 1; --factor)
    product = fitted(call, Wide{product} * factor);
  return product;
}

Value combinations(Call& call) {
  const std::int64_t n = natural(call, 0), k = natural(call, 1);
  std::int64_t count = k <= n ? 1 : 0;
  for (std::int64_t taken = 0; taken < std::min(k, n - k); ++taken)
    count = fitted(call, Wide{count} * (n - taken) / (taken + 1));
  return count;
}

Value greatest_common_divisor(Call& call) {
  std::uint64_t divisor = 0;
  for (const Value& each : call.rest) {
    const Interval size = absolute(Interval::of(call.context.integer(each, "the argument")));
    divisor = std::gcd(divisor, static_cast<std::uint64_t>(size.high));
  }
  return fitted(call, divisor);
}

void add_integer_functions(Scope& math) {
  const auto rounding = [&](const char* signature, Rational (*round)(const Rational&)) {
    define(math, signature, as_in_python, [=](Call& call) {
      return Value(call.context.fit(round(to_rational(call.context, call[0])).to_integer()));
    });
  };
  rounding("math.floor(x)", [](const Rational& x) { return x.floor(); });
  rounding("math.ceil(x)", [](const Rational& x) { return Rational() - (Rational() - x).floor(); });
  rounding("math.trunc(x)", [](const Rational& x) { return x.truncate(); });
  define(math, "math.factorial(n)", as_in_python, factorial);
  define(math, "math.comb(n, k)", as_in_python, combinations);
  define(math, "math.gcd(*integers)", as_in_python, greatest_common_divisor);
  define(math, "math.isqrt(n)", as_in_python, [](Call& call) {
    return Value(fitted(call, square_root(Interval::of(natural(call, 0))).high));
  });
}

}  // namespace

Value math_module() {
  auto math = make<Scope>("math");
  math->variables = {{"pi", std::numbers::pi},
                     {"tau", 2 * std::numbers::pi},
                     {"e", std::numbers::e},
                     {"inf", HUGE_VAL},
                     {"nan", std::nan("")}};
  add_real_functions(*math);
  add_integer_functions(*math);
  return math;
}

}  // namespace sfjit::lang
