// Loops with more carries than registers, and sums with more terms than anyone would wait for.
#include <thread>

#include "files/buffers.hpp"
#include "test/support/harness.hpp"

BOOST_FIXTURE_TEST_SUITE(runtime_long_loops, test::Lenient)

BOOST_AUTO_TEST_CASE(a_carry_in_memory_feeds_what_one_in_a_register_does) {
  for (const char* step : {
           "z[1:] + (sf.to_code(x[t]),)",
           "(z[-1] + t,) + z[:-1]",
           "z[1:] + (sf.fori_loop(0, 3, lambda _, v: v * 3 + z[66], z[-1]) + t,)",
           "z[1:] + (sf.fori_loop(z[-2] % 2, sf.minimum(z[-1], 4), lambda u, v: v + u, t),)",
       }) {
    BOOST_TEST_INFO_SCOPE(step);
    const sf::Kernel f = test::kernel("x, y, n", fmt::format(R"(def step(t, z):
    y[t] = z[0]
    return {}
y[n] = sf.fori_loop(0, n, step, tuple(range(70)))[-1])",
                                                             step));
    const sf::Buffer y = sf::Device().alloc({201}, sf::ElementType::int64);
    BOOST_TEST(f.check({}, sfjit::files::random_buffer({200}, 1), y, 200).value_or("") == "");
  }
}

BOOST_AUTO_TEST_CASE(a_cancellation_is_seen_inside_a_sum_of_products) {
  const sf::Buffer x = test::zeros(20'020'000),
                   out = sf::Device().alloc({16384}, sf::ElementType::int64);
  for (const char* sum : {
           "i = sf.arange(0, 16384)\nterm = lambda t: sf.to_code(x[t]) * sf.to_code(x[i + t])",
           ("r = sf.arange(0, 128)\ni = r[:, None] * 128 + r\n"
            "term = lambda t: sf.to_code(x[r[:, None] + t]) * sf.to_code(x[r * 128 + t])"),
       }) {
    BOOST_TEST_INFO_SCOPE(sum);
    const sf::Kernel f = test::kernel(
        "x, out, n",
        sum + std::string("\nout[i] = sf.fori_loop(0, n, lambda t, a: a + term(t), i * 0) + 1"));
    CHECK_CONTAINS(f.trace({}, x, out, 0).emit(sf::Form::loops), "for steps");
    f.launch({}, x, sf::Device().alloc({16384}, sf::ElementType::int64), 1);
    sf::Cancellation cancellation;
    const std::jthread canceller([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      cancellation.request();
    });
    CHECK_FAILS(f.launch({.cancellation = &cancellation}, x, out, 20'000'000), "SFCancelledError");
    BOOST_TEST(out.ints()[0] == 0);
  }
}

BOOST_AUTO_TEST_SUITE_END()
