// The host's floating-point mode changes no result, and is left as it was.
#include <cfenv>

#include "test/support/float_control.hpp"
#include "test/support/harness.hpp"

namespace {

/// Host floats in the source and in a lambda, arguments, uploads, and helpers that divide.
test::Codes compute(sf::Backend backend) {
  const test::Lenient lenient;
  const sf::Buffer x = sf::Device().upload({0.1, 1e-320, 1e300, std::nan(""), 0, 0, 0, 0, 0});
  const sf::Module module = sf::Module::from_source(R"(TOP = int(0.1 * 30)
@sf.jit
def f(x, a, n):
    x[4] = sf.from_code(TOP + 10 * int(0.1 * 30) + 100 * (5e-324 > 0) + (1e308 * 10 < 0))
    x[5] = sf.sqrt(x[0]) / a + x[1] / x[1]
    x[6 + sf.arange(0, 2)] = sf.from_code((sf.arange(0, 2) + 29) // n)
)");
  module.kernel().launch({.grid = sf::parse_extent("int(0.1 * 30) - 2"), .backend = backend}, x,
                         0.7, 10);
  sf::jit("g", {}, [](const sf::Pointer& out) { out[8] = 1e-7; }).launch({.backend = backend}, x);
  return x.codes();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(runtime_float_mode)

TEST_ON_EACH_BACKEND(rounding_flushing_and_traps_stay_outside) {
  const test::Codes expected = compute(backend);
  BOOST_TEST((expected[4] == 133 && expected[6] == 2 && expected[7] == 3));
  for (const int rounding : {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO}) {
    std::feclearexcept(FE_ALL_EXCEPT);
    std::fesetround(rounding);
    feenableexcept(FE_ALL_EXCEPT);
    test::flush_subnormals();
    const unsigned before = test::float_control();
    const test::Codes got = compute(backend);
    const unsigned after = test::float_control();
    std::fesetenv(FE_DFL_ENV);
    BOOST_TEST(got == expected, boost::test_tools::per_element());
    BOOST_TEST(after == before);
  }
}

BOOST_AUTO_TEST_SUITE_END()
