// Kernels that LLVM 22.1 would miscompile or refuse, if runtime/builtins/vectors.h hid nothing.
#include "test/support/harness.hpp"

BOOST_AUTO_TEST_SUITE(passes_llvm_bugs)

BOOST_AUTO_TEST_CASE(the_high_bits_of_a_product_keep_their_sign) {
  test::Codes factors(32, 20000);
  std::fill_n(factors.begin(), 16, -30000);
  for (const char* factor : {"a", "(a + b - b)", "(a ^ b ^ b)", "(a + n - n)", "(n - (n - a))"}) {
    for (const auto& [high, expected] :
         {std::pair(">> 17", -4578), {">> 20", -573}, {"// 131072", -4578}, {">> 31", -1}}) {
      const std::string body = fmt::format(
          "i = sf.arange(0, 16)\na, b = sf.to_code(x[i]), sf.to_code(x[16 + i])\n"
          "out[i] = sf.from_code({} * b {})",
          factor, high);
      const sf::Buffer out = test::zeros(16);
      test::kernel("x, out, n", body).launch({}, test::codes(factors), out, 1LL << 40);
      BOOST_TEST(out.codes() == test::Codes(16, static_cast<std::int16_t>(expected)), body);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_store_with_a_known_mask_writes_its_live_lanes_alone) {
  for (const char* mask : {"i < 1", "i * i < 1", "i == 0", "x[i] * 0 + sf.from_code(i) <= 0"}) {
    const sf::Buffer out = test::codes({7, 7, 7});
    test::kernel(
        "x, out",
        fmt::format("i = sf.arange(0, 2)\nsf.store(out + i, sf.sqrt(x[i]), mask={})", mask))
        .launch({}, test::codes({8192, 8192}), out);
    CHECK_CODES(out, 16384, 7, 7);
  }
}

BOOST_AUTO_TEST_CASE(three_strided_ints_are_multiplied) {
  for (const char* picked : {"x[2 * i]", "sf.where(i < 1, x[2 * i + 1], x[2 * i])"}) {
    const sf::Buffer out = test::ints({0, 0, 0});
    test::kernel("x, out", fmt::format("i = sf.arange(0, 3)\nout[i] = {} * 1234567", picked))
        .launch({}, test::ints({100000, 100000, -200000, 2, 300000, 3}, sf::ElementType::int32),
                out);
    CHECK_INTS(out, 123456700000, -246913400000, 370370100000);
  }
}

BOOST_AUTO_TEST_SUITE_END()
