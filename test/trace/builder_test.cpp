// sf::Builder, as a front end in C++ would use it. The Python package's tests have the rest.
#include "sfjit/builder.hpp"

#include "test/support/harness.hpp"

namespace {

using sf::Builder;

Builder line(int number) { return {sf::SourceFile("front.end", "first\nsecond\n"), number, 2}; }

}  // namespace

BOOST_AUTO_TEST_SUITE(trace_builder)

BOOST_AUTO_TEST_CASE(a_kernel_has_defaults_and_places) {
  const auto body = [](std::span<const Builder::Symbol> symbols) {
    const auto x = std::get<sf::Pointer>(symbols[0]);
    const Builder::Item loaded = line(1).element(x, {0});
    line(2).set_element(x, {1}, line(1).apply(std::get<std::string>(symbols[1]), {loaded, 0.25}));
  };
  const sf::Kernel kernel =
      Builder::define("k", {{"x"}, {"OP", true, std::string("add")}}, false, body);
  const sf::Buffer x = test::codes({100, 0});
  kernel.launch({}, x);
  CHECK_CODES(x, 100, 8292);
  kernel.launch({}, x, "mul");
  CHECK_CODES(x, 100, 25);
  CHECK_FAILS(kernel.launch({}, x.slice(0, 1)), "front.end:2:2: store_out_of_bounds");
  CHECK_FAILS(kernel.launch({}, x, "mod"), "\n    first\n     ^");
  CHECK_FAILS(kernel.launch({}, x, "neg"), "'neg' takes 1 operand, not 2");
  CHECK_FAILS(kernel.launch({}, x, "yield"), "no such op as 'yield'");
}

BOOST_AUTO_TEST_CASE(a_wrong_definition_is_refused) {
  const auto nothing = [](std::span<const Builder::Symbol>) {};
  CHECK_FAILS(Builder::define("k", {{"x"}, {"x"}}, false, nothing), "a different name");
  CHECK_FAILS(Builder::define("k", {{"x", false, "text"}}, false, nothing), "must be a number");
  CHECK_FAILS(Builder::define("k", {}, false, nullptr), "needs a body");
}

BOOST_AUTO_TEST_CASE(outside_a_kernel_it_computes_on_scalars) {
  const sf::Scalar half(0.5);
  BOOST_TEST(std::get<sf::Scalar>(line(1).apply("mul", {half, half})).code() == 8192);
  BOOST_TEST(std::get<bool>(line(1).apply("lt", {half, 1})));
  BOOST_TEST(std::get<std::int64_t>(line(1).apply("cdiv", {7, 2})) == 4);
  BOOST_TEST(std::get<std::int64_t>(line(1).element(line(1).table({5, 6}), {1})) == 6);
  BOOST_CHECK_THROW(line(1).apply("add", {half, half}), sf::OverflowError);
  CHECK_FAILS(line(1).arange(0, 4), "only inside a kernel");
}

BOOST_AUTO_TEST_CASE(a_fraction_of_any_size_is_exact) {
  // One part in 10^30 above the tie between the codes 2 and 3.
  BOOST_TEST(sf::Scalar(sf::fraction("5000000000000000000000000000005", "65536e30")).code() == 3);
  BOOST_TEST(sf::Scalar(sf::fraction("5e30", "65536e30")).code() == 2);
  CHECK_FAILS(sf::fraction("1", "0"), "has no value");
}

BOOST_AUTO_TEST_SUITE_END()
