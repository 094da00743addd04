// sf::kernels, and helpers, from C++. test/python/test_ready_made.py holds them to their formulas.
#include "test/support/harness.hpp"

using test::codes;
using test::zeros;

BOOST_AUTO_TEST_SUITE(runtime_ready_made)

TEST_ON_EACH_BACKEND(a_kernel_is_launched_by_its_name) {
  const sf::Buffer out = zeros(2);
  sf::kernels().kernel("log2").launch({.backend = backend}, codes({16384, 1}), out, 2);
  CHECK_CODES(out, -2048, -15 * 2048);
}

TEST_ON_EACH_BACKEND(a_helper_adds_its_ops_to_a_kernel_in_cpp) {
  const sf::Module ready = sf::kernels();
  const sf::Kernel root = sf::jit("root", {}, [&](sf::Pointer x, sf::Pointer out) {
    const sf::Value i = sf::arange(0, 2);
    const auto both = ready.helper("rsqrt_of")({sf::to_code(x[i])}, {{"bits", 12}});
    ready.helper("write")({out, i, both[0].value() >> both[1].value()});
  });
  const sf::Buffer out = zeros(2);
  root.launch({.backend = backend}, codes({4, 4096}), out);
  CHECK_CODES(out, 2048, 64);
}

BOOST_AUTO_TEST_CASE(a_wrong_use_of_a_helper_is_an_error) {
  const sf::Module ready = sf::kernels();
  CHECK_FAILS(ready.helper("log2of"),
              "sf.kernels has no function 'log2of'; did you mean 'log2_of'");
  const sf::Helper::Object radices = ready.helper("fft_radices")({64});
  BOOST_TEST(std::get<std::int64_t>(radices[1].held) == 8);
  CHECK_FAILS(radices[2], "no item at index 2");
  CHECK_FAILS(radices.value(), "no traced value");
  CHECK_FAILS(ready.helper("fft_radices")({}), "size");
}

BOOST_AUTO_TEST_SUITE_END()
