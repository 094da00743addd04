// What a prepared launch computes and refuses. test/hosts/real_time.cpp has what it must not do.
#include "test/support/harness.hpp"

using test::zeros;

namespace {

struct Scale {
  sf::Kernel kernel = test::kernel("x, out, gain, B: sf.constexpr",
                                   "i = sf.program_id(0) * B + sf.arange(0, B)\n"
                                   "out[i] = x[i] / gain");
  sf::Buffer out = zeros(4);
  sf::PreparedLaunch launch = kernel.prepare({.grid = 2}, test::codes({1, 2, 3, 4}), out, 0.5, 2);
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(runtime_prepared, Scale)

BOOST_AUTO_TEST_CASE(it_runs_only_when_told_and_outlives_its_kernel) {
  CHECK_CODES(out, 0, 0, 0, 0);
  const sf::Counters plain = kernel.launch({.grid = 2}, zeros(4), zeros(4), 0.5, 2).counters;
  kernel = test::kernel("", "pass");
  BOOST_TEST((launch.run().counters == plain));
  CHECK_CODES(out, 2, 4, 6, 8);
}

BOOST_AUTO_TEST_CASE(what_would_be_thrown_is_returned) {
  const test::Lenient too_late;
  launch.set("gain", 0.0);
  const sf::RunResult divided = launch.run();
  BOOST_TEST((divided.raised == sf::Event::div0 && divided.counters.div0 == 4 && !divided.ok()));
  launch.set_grid(3);
  BOOST_TEST((launch.run().fault == sf::Fault{sf::FaultKind::load_out_of_bounds, {2, 0, 0}, 4, 4}));
  sf::Cancellation cancellation;
  cancellation.request();
  BOOST_TEST(launch.run(&cancellation).cancelled);
}

BOOST_AUTO_TEST_CASE(new_memory_may_overlap) {
  test::Codes memory{1, 2, 3, 4, 5};
  launch.set_input("x", memory);
  launch.set_memory("out", std::span(memory).subspan(1));
  BOOST_TEST(launch.run().ok());
  BOOST_TEST((memory == test::Codes{1, 2, 4, 8, 8}));
}

BOOST_AUTO_TEST_CASE(a_mistake_changes_nothing) {
  test::Codes memory(4);
  CHECK_FAILS(launch.set("B", 4), "'B' is a constexpr");
  CHECK_FAILS(launch.set("gian", 0.5), "did you mean 'gain'?");
  CHECK_FAILS(launch.set("gain", 2.0), "SFOverflowError");
  CHECK_FAILS(launch.set("gain", out), "SFLaunchError");
  CHECK_FAILS(launch.set("x", zeros(8).slice(0, 8, 2)), "contiguous");
  CHECK_FAILS(launch.set_memory("gain", memory), "'gain' is no buffer");
  CHECK_FAILS(launch.set_input("out", memory), "the kernel stores to 'out'");
  CHECK_FAILS(launch.set_grid(0), "SFLaunchError");
  CHECK_FAILS(kernel.prepare({.backend = sf::Backend::interp}, out, out, 0.5, 2), "use 'jit'");
  BOOST_TEST(launch.run().ok());
  CHECK_CODES(out, 2, 4, 6, 8);
}

BOOST_AUTO_TEST_CASE(int_memory_keeps_its_type) {
  sf::PreparedLaunch widen =
      test::kernel("x, out", "out[0] = x[1] << 20")
          .prepare({}, test::ints({0, 0}, sf::ElementType::int32), test::ints({0}));
  const std::array<std::int32_t, 2> in{0, -70000};
  test::Ints result(1);
  test::Codes narrow(2);
  widen.set_input("x", in);
  widen.set_memory("out", result);
  CHECK_FAILS(widen.set_input("x", narrow),
              "'x' was prepared with int32, and this memory has elements of 16 bits");
  BOOST_TEST(widen.run().ok());
  BOOST_TEST(result[0] == std::int64_t{-70000} * (1 << 20));
}

BOOST_AUTO_TEST_SUITE_END()
