#include <cmath>

#include "files/text.hpp"
#include "number/quantize.hpp"
#include "test/support/harness.hpp"

BOOST_AUTO_TEST_SUITE(number_host)

BOOST_AUTO_TEST_CASE(quantizing_rounds_half_to_even) {
  BOOST_TEST(sf::Scalar(sf::fraction(3, 65536)).code() == 2);
  BOOST_TEST(sf::Scalar(sf::fraction(5, 65536)).code() == 2);
  BOOST_TEST(sf::Scalar(sf::fraction(-5, 65536)).code() == -2);
  BOOST_TEST(sf::Scalar(sf::decimal("0.00007629394531250000000000000001")).code() == 3);
  BOOST_TEST(sf::Scalar(0.1).code() == 3277);
  CHECK_FAILS(sf::decimal("0.1.2"), "'0.1.2' is no decimal number");
  CHECK_FAILS(sf::fraction(1, 0), "has no value");
}

BOOST_AUTO_TEST_CASE(what_does_not_fit_goes_through_the_policy) {
  CHECK_FAILS(sf::Scalar(-1.0), "SFOverflowError: the value -1.0 is outside the sf16 range");
  CHECK_FAILS(sf::Scalar(std::nan("")), "SFInvalidError");
  CHECK_FAILS(test::codes({0, -32768}), "the code -32768 at index 1");
  test::Warnings warnings;
  CHECK_CODES(sf::Device().upload({0.5, 1e-9, -1e-9}), 16384, 0, 0);
  BOOST_REQUIRE(warnings.messages.size() == 1);
  CHECK_CONTAINS(warnings.messages[0], "at index 1 is too small for sf16 and becomes 0 (2 in all)");
  const sf::PolicyScope strict({.under = sf::Action::raise});
  CHECK_FAILS(sf::Scalar(1e-9), "SFUnderflowError");
}

BOOST_AUTO_TEST_CASE(narrow_numbers_widen_exactly) {
  const auto array = sf::HostArray::from_values(std::vector{0.875, -0.3125, 0.1875}, 4);
  BOOST_TEST(array.codes() == (test::Codes{7, -2, 2}), boost::test_tools::per_element());
  BOOST_TEST(array.widen(9).values() == array.values(), boost::test_tools::per_element());
  CHECK_CODES(sf::Device().upload(array), 28672, -8192, 8192);
  BOOST_TEST(sf::Scalar::from_code(-127, 8).widen().code() == -32512);
  CHECK_FAILS(sf::Scalar::from_code(8, 4), "outside the sf4 range");
  CHECK_FAILS(sf::Scalar(0.5, 3), "4 to 16 bits wide, not 3");
  CHECK_FAILS(sf::Scalar(0.5).widen(8), "sf16 cannot widen to sf8");
}

BOOST_AUTO_TEST_CASE(every_code_prints_as_a_value_that_reads_back) {
  for (std::int16_t code = -sf::max_code; code < sf::max_code; ++code) {
    const std::string text = sfjit::format_code(code);
    if (sf::Scalar(sfjit::parse_float(text).value_or(2)).code() != code)
      BOOST_FAIL(text << " is not " << code);
  }
  BOOST_TEST(sfjit::format_code(3277) == "0.1");
  BOOST_TEST(sfjit::format_code(-6144) == "-0.1875");
  BOOST_TEST(sfjit::format_code(32767) == "0.99997");
}

BOOST_AUTO_TEST_SUITE_END()
