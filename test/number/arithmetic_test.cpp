// Every backend against the definitions in docs/semantics.md, worked out here in exact integers.
#include <algorithm>

#include "test/support/harness.hpp"

namespace {

constexpr std::int64_t largest = 32767, all_codes = 2 * largest + 1;
constexpr auto edge_codes = std::to_array<std::int64_t>(
    {0,     1,     -1,     2,     3,     181,    -182,  255,    256,   8191,
     16383, 16384, -16384, 16385, 21845, -23170, 32766, -32766, 32767, -32767});

struct Exact {
  sf::Counters events;

  std::int64_t clamp(std::int64_t value) {
    events.saturated += std::abs(value) > largest;
    return std::clamp(value, -largest, largest);
  }
  std::int64_t mul(std::int64_t a, std::int64_t b) {
    events.underflow += a * b != 0 && std::abs(a * b) < 32768;
    return a * b / 32768;
  }
  std::int64_t div(std::int64_t a, std::int64_t b) {
    const std::int64_t sign = (a > 0) - (a < 0);
    if (b != 0 && std::abs(a) < std::abs(b)) return a * 32768 / b;
    ++(b == 0 ? events.div0 : events.saturated);
    return (b < 0 ? -sign : sign) * largest;
  }
  std::int64_t sqrt(std::int64_t a) {
    events.invalid += a < 0;
    std::int64_t low = 0, high = 32768;
    while (high - low > 1)
      ((low + high) * (low + high) / 4 <= a * 32768 ? low : high) = (low + high) / 2;
    return low;
  }
};

using Definition = std::function<std::int64_t(Exact&, std::int64_t, std::int64_t)>;

/// `a` takes every code, and `b` each of the given ones.
void check(sf::Backend backend, const std::string& expression,
           std::span<const std::int64_t> seconds, const Definition& definition) {
  BOOST_TEST_INFO_SCOPE(expression);
  const sf::Kernel kernel = test::kernel(
      "x, b, out",
      "i = sf.program_id(0) * 4369 + sf.arange(0, 4369)\na = x[i]\nout[i] = " + expression);
  const sf::Buffer x = test::zeros(all_codes), out = test::zeros(all_codes);
  for (std::int64_t at = 0; at < all_codes; ++at)
    x.data()[at] = static_cast<std::int16_t>(at - largest);
  for (const std::int64_t b : seconds) {
    const sf::Counters counters =
        kernel.launch({.grid = 15, .backend = backend}, x, sf::Scalar::from_code(b), out).counters;
    Exact exact;
    for (std::int64_t at = 0; at < all_codes; ++at) {
      const std::int64_t expected = definition(exact, at - largest, b);
      if (out.data()[at] != expected)
        BOOST_FAIL("a = " << at - largest << ", b = " << b << ": " << out.data()[at] << " is not "
                          << expected);
    }
    BOOST_TEST(counters.saturated == exact.events.saturated);
    BOOST_TEST(counters.underflow == exact.events.underflow);
    BOOST_TEST(counters.div0 == exact.events.div0);
    BOOST_TEST(counters.invalid == exact.events.invalid);
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(number_arithmetic, test::Lenient)

TEST_ON_EACH_BACKEND(unary_ops_on_every_code) {
  const auto once = std::span(edge_codes).first(1);
  check(backend, "-a", once, [](Exact&, auto a, auto) { return -a; });
  check(backend, "abs(a)", once, [](Exact&, auto a, auto) { return std::abs(a); });
  check(backend, "sf.sqrt(a)", once, [](Exact& e, auto a, auto) { return e.sqrt(a); });
  check(backend, "a * a", once, [](Exact& e, auto a, auto) { return e.mul(a, a); });
  check(backend, "sf.from_code(sf.to_code(a) * 2 - 1)", once,
        [](Exact& e, auto a, auto) { return e.clamp(2 * a - 1); });
}

TEST_ON_EACH_BACKEND(binary_ops_on_every_code_against_the_edges) {
  check(backend, "a + b", edge_codes, [](Exact& e, auto a, auto b) { return e.clamp(a + b); });
  check(backend, "a - b", edge_codes, [](Exact& e, auto a, auto b) { return e.clamp(a - b); });
  check(backend, "a * b", edge_codes, [](Exact& e, auto a, auto b) { return e.mul(a, b); });
  check(backend, "a * sf.where(i < 0, a, b)", edge_codes,
        [](Exact& e, auto a, auto b) { return e.mul(a, b); });
  check(backend, "a / b", edge_codes, [](Exact& e, auto a, auto b) { return e.div(a, b); });
  check(backend, "b / a", edge_codes, [](Exact& e, auto a, auto b) { return e.div(b, a); });
  check(backend, "sf.fma(b, a, a)", edge_codes,
        [](Exact& e, auto a, auto b) { return e.clamp(e.mul(a, b) + a); });
  check(backend, "sf.maximum(a, b)", edge_codes,
        [](Exact&, auto a, auto b) { return std::max(a, b); });
  check(backend, "sf.minimum(a, b)", edge_codes,
        [](Exact&, auto a, auto b) { return std::min(a, b); });
  check(backend, "sf.where((a < b) | (a == -b), a, b)", edge_codes,
        [](Exact&, auto a, auto b) { return a < b || a == -b ? a : b; });
}

TEST_ON_EACH_BACKEND(a_dot_on_every_code_against_the_edges) {
  // The second step adds 0 * b, which is no event.
  const auto product = [](Exact& e, auto a, auto b) { return e.mul(a, b); };
  const std::string every_code = "sf.where(sf.arange(0, 2) == 0, a[:, None], 0)";
  check(backend, "sf.dot(" + every_code + ", sf.zeros((2, 1)) + b).reshape(-1)", edge_codes,
        product);
  check(backend, "sf.dot(sf.zeros((1, 2)) + b, " + every_code + ".T).reshape(-1)", edge_codes,
        product);
}

TEST_ON_EACH_BACKEND(comparisons_with_literals_are_exact) {
  const auto once = std::span(edge_codes).first(1);
  const auto holds = [&](const char* comparison, auto truth) {
    check(backend, fmt::format("sf.where({}, 0.5, 0)", comparison), once,
          [&](Exact&, auto a, auto) { return truth(a) ? 16384 : 0; });
  };
  holds("a < 1", [](auto) { return true; });
  holds("a == 0.1", [](auto) { return false; });
  holds("a != float('nan')", [](auto) { return true; });
  holds("a <= 0.1", [](auto a) { return a * 10 <= 32768; });
  holds("Fraction(-1, 3) < a", [](auto a) { return -32768 < 3 * a; });
  holds("a >= Decimal('0.25')", [](auto a) { return a >= 8192; });
  holds("a > -1e-300", [](auto a) { return a >= 0; });
}

BOOST_AUTO_TEST_SUITE_END()
