// The host side of the language has Python's meaning.
#include "lang/environment.hpp"
#include "test/support/harness.hpp"

namespace {

/// The repr of `result` after the statements.
std::string result_of(const std::string& statements) {
  sfjit::lang::Environment environment;
  environment.run(
      "test.sfk",
      "import math\nfrom fractions import Fraction\nfrom decimal import Decimal\n" + statements);
  sfjit::lang::Context context(environment, nullptr);
  return repr(context, environment.globals()->variables.at("result"));
}

std::string value_of(const std::string& expression) { return result_of("result = " + expression); }

}  // namespace

BOOST_AUTO_TEST_SUITE(lang_evaluation)

BOOST_AUTO_TEST_CASE(numbers) {
  BOOST_TEST(value_of("-7 // 2, -7 % 2, 7 % -2, 7 / 2, -7.5 // 2, -7.5 % 2") ==
             "(-4, 1, -1, 3.5, -4.0, 0.5)");
  BOOST_TEST(value_of("-2 ** 2, 2 ** -1, 2 ** 3 ** 2, (-2) ** 63") ==
             "(-4, 0.5, 512, -9223372036854775808)");
  BOOST_TEST(value_of("1 + 2 * 3 << 1 | 1, 6 & 3 ^ 1, ~5, -9 >> 1, 10 - 2 - 3") ==
             "(15, 3, -6, -5, 5)");
  BOOST_TEST(value_of("0x1F, 0b11, 0o17, 1_000, .5, 1e3, True + True, True & False") ==
             "(31, 3, 15, 1000, 0.5, 1000.0, 2, False)");
  BOOST_TEST(value_of("round(2.5), round(3.5), round(2.675, 2), round(1250, -2), int(-2.9)") ==
             "(2, 4, 2.67, 1200, -2)");
  BOOST_TEST(value_of("2 ** 53 + 1 == 2.0 ** 53, 1 == 1.0, Fraction(1, 10) == 0.1") ==
             "(False, True, False)");
  BOOST_TEST(value_of("Fraction(1, 3) + 1, Fraction('3/4') ** -2, Fraction(1, 2) + 0.25") ==
             "(Fraction(4, 3), Fraction(16, 9), 0.75)");
  BOOST_TEST(value_of("Decimal('0.1') * 3, Decimal(2) / 3") ==
             "(Decimal('0.3'), Decimal('0.6666666666666666666666666667'))");
  BOOST_TEST(value_of("math.floor(-0.5), math.ceil(Fraction(1, 3)), math.sqrt(9), float('-inf')") ==
             "(-1, 1, 3.0, -inf)");
}

BOOST_AUTO_TEST_CASE(collections) {
  BOOST_TEST(value_of("[x * y for x in range(4) if x % 2 for y in (1, 10)]") == "[1, 10, 3, 30]");
  BOOST_TEST(value_of("[1, 2, 3][-1], (1, 2, 3)[::-1], [0] * 2 + [1], 'ab' 'c'[1]") ==
             "(3, (3, 2, 1), [0, 0, 1], 'b')");
  BOOST_TEST(value_of("[p for p in enumerate(zip('ab', range(9, 0, -4)), 1)]") ==
             "[(1, ('a', 9)), (2, ('b', 5))]");
  BOOST_TEST(value_of("min(3, 1), max([1, 5]), sum(range(5), 10), len({1: 2, 1.0: 3})") ==
             "(1, 5, 20, 1)");
  BOOST_TEST(
      result_of(
          "a = [1]\nb = a\nb += [2]\nb.append(3)\nd = {'k': a}\nd['k'][0] -= 5\nresult = a") ==
      "[-4, 2, 3]");
}

BOOST_AUTO_TEST_CASE(control_flow_and_functions) {
  BOOST_TEST(value_of("1 < 2 < 2, 0 or 'x', 1 and 0, not [], 1 if None else 2, 3 < 2 < 1 // 0") ==
             "(False, 'x', 0, True, 2, False)");
  BOOST_TEST(result_of("a, (b, c) = 1, [2, 3]\na, b = b, a\nresult = d = a, b, c") == "(2, 1, 3)");
  BOOST_TEST(result_of("def outer(n):\n  def inner(k=1): return n + k\n  n += 10\n  return "
                       "inner\nresult = outer(1)(), outer(2)(k=5)") == "(12, 17)");
  BOOST_TEST(result_of("f = lambda n: 1 if n < 2 else n * f(n - 1)\nresult = f(20)") ==
             "2432902008176640000");
  BOOST_TEST(result_of("result = []\nfor i in range(9):\n  if i == 1: continue\n  elif i > 3: "
                       "break\n  result.append(i)\nelse:\n  result = 0") == "[0, 2, 3]");
}

BOOST_AUTO_TEST_CASE(source_as_people_save_it) {
  const std::string expected = "[3, 'é']";
  sfjit::lang::Environment environment;
  environment.run("marked.sfk", "\xEF\xBB\xBFx = 1\r\n");
  BOOST_TEST(environment.globals()->variables.contains("x"));
  BOOST_TEST(result_of("if 1:\r\n\t# größer ≥\r\n\tresult = [1 + \\\r\n 2,\r\n'é']") == expected);
  BOOST_TEST(result_of("if 1:\r  result = [3, 'é']  \r\r  ") == expected);
  CHECK_FAILS(result_of("if 1:\n\tx = 1\n        y = 2\n"), "mixes tabs and spaces");
  CHECK_FAILS(result_of("x = “a”"), "(U+201C) has no meaning here");
}

BOOST_AUTO_TEST_CASE(errors_among_host_values) {
  CHECK_FAILS(value_of("2 ** 63"), "does not fit into a 64-bit integer");
  CHECK_FAILS(value_of("1 / 0"), "test.sfk:4:10: division by zero");
  CHECK_FAILS(value_of("[1][1]"), "the index 1 is outside the length 1");
  CHECK_FAILS(value_of("Decimal(1) + 0.5"), "'+' cannot take Decimal and float");
  CHECK_FAILS(value_of("math.sqrt(-1)"), "has no finite value");
  CHECK_FAILS(value_of("{'BLOCK': 1}['BLOK']"), "did you mean 'BLOCK'?");
  CHECK_FAILS(result_of("assert 1 > 2, 'too small'"), "the assertion failed: too small");
  CHECK_FAILS(result_of("n = 1\ndef f():\n  n += 1\nf()"), "'n' is used before it has a value");
  CHECK_FAILS(result_of("def f(a): pass\nf(1, a=2)"), "f() got 'a' twice");
}

BOOST_AUTO_TEST_CASE(python_outside_the_subset_is_named) {
  CHECK_FAILS(result_of("class A: pass"), "'class' is not part of the kernel language");
  CHECK_FAILS(result_of("try:\n  pass"), "'try' is not part");
  CHECK_FAILS(result_of("import os"), "there is no module 'os'");
  CHECK_FAILS(value_of("f'{1}'"), "f-strings");
  CHECK_FAILS(value_of("{1, 2}"), "a set is not part");
  CHECK_FAILS(value_of("sum(x for x in [1])"), "a generator expression");
  CHECK_FAILS(value_of("max(*[1, 2])"), "unpacking with '*'");
}

BOOST_AUTO_TEST_SUITE_END()
