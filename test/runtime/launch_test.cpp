// The checks before a launch, the policy after it, and autotuning.
#include <thread>

#include "test/support/harness.hpp"

using test::kernel;
using test::zeros;

namespace {

sf::Dim3 covering(const sf::Config& config) { return sf::cdiv(config.at("n"), config.at("B")); }

sf::Kernel tuned(const std::string& configs,
                 const std::string& body = "with sf.predicate(i < n): x[i] += y[i]") {
  return sf::Module::from_source(
             fmt::format(
                 "@sf.autotune(configs={}, key=['n'])\n@sf.jit\ndef f(x, y, n, B: sf.constexpr):\n"
                 "  i = sf.program_id(0) * B + sf.arange(0, B)\n  {}\n",
                 configs, body))
      .kernel();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(runtime_launch)

BOOST_AUTO_TEST_CASE(each_check_has_its_own_message_and_launches_nothing) {
  const sf::Buffer x = zeros(8);
  const sf::Kernel f = kernel("x, y, B: sf.constexpr = 1", "x[0] = 0.5\nsf.arange(0, B)");
  const sf::Kernel threaded = sf::kernel("t", {}, [] {});
  std::int16_t never_touched = 0;

  CHECK_FAILS(threaded.launch({.block = {33, 32}}),
              "SFLaunchError: the block (33, 32, 1) is over the limit of 1024 lanes");
  CHECK_FAILS(f.launch({}, x, x, 16385),
              "this value has the shape (16385,), over the limit of 16384 lanes");
  CHECK_FAILS(kernel("x", "i = sf.arange(0, 129)\nsf.load(x + i, i[:, None] < 1)").launch({}, x),
              "this memory access has the shape");
  CHECK_FAILS(f.launch({.grid = {1, 65536}}, x, x), "has an axis outside 1..65535");
  CHECK_FAILS(f.launch({.grid = 0}, x, x), "has an axis outside 1..65535");
  CHECK_FAILS(kernel("", "sf.shared(16384), sf.shared(1)").launch({}),
              "shared memory is over the limit of 32 KiB");
  CHECK_FAILS(f.launch({}, x, sf::Device().wrap({&never_touched, (1 << 28) + 1})),
              "over the limit of 2^28");
  CHECK_FAILS(f.launch({}, x, sf::Device("atreides-hw").alloc({1})),
              "'x' and 'y' are on different devices");
  CHECK_FAILS(f.launch({}, x, sf::HostArray::from_codes({})), "'y' is a host array; copy it");
  CHECK_FAILS(f.launch({}, x, x.slice(0, 8, 2)), "'y' is a view that is not contiguous; copy it");
  CHECK_FAILS(f.launch({}, x, sf::Scalar(0.5, 8)), "'y' is sf8, and only sf16 launches");
  CHECK_FAILS(f.launch({}, x), "is missing its argument 'y'");
  CHECK_FAILS(f.launch({}, x, x, sf::arg("C", 1)), "has no parameter 'C'");
  CHECK_FAILS(f.launch({}, x, x, sf::arg("y", 1)), "'y' is given twice");
  CHECK_FAILS(f.launch({}, x, x, 1, 1), "takes 3 arguments, not 4");
  CHECK_FAILS(f.launch({}, x, x, x),
              "'B' must be an integer or a float or a string (it is a constexpr), not a buffer");
  CHECK_FAILS(f.launch({.block = 1}, x, x), "is a block kernel, and takes no block");
  CHECK_FAILS(threaded.launch({}), "is a thread kernel, and needs a block");
  BOOST_TEST(x.data()[0] == 0);
}

BOOST_AUTO_TEST_CASE(the_policy_goes_in_order_and_the_error_carries_the_result) {
  const sf::Buffer x = zeros(1);
  const sf::Kernel f = kernel("x, a", "sf.sqrt(-a), a / 0\nx[0] = a + a");
  sf::Policy policy;
  for (const auto& [relaxed, type] : {std::pair(&sf::Policy::invalid, "SFInvalidError"),
                                      {&sf::Policy::divide, "SFZeroDivisionError"},
                                      {&sf::Policy::over, "SFOverflowError"}}) {
    const sf::PolicyScope scope(policy);
    const auto is_right = [&, expected = type](const sf::NumericError& error) {
      return error.type() == std::string(expected) && error.result()->status().saturated == 1;
    };
    BOOST_CHECK_EXCEPTION(f.launch({}, x, 0.75), sf::NumericError, is_right);
    policy.*relaxed = sf::Action::ignore;
  }
  CHECK_CODES(x, 32767);

  const sf::PolicyScope scope(sf::Policy::all(sf::Action::warn));
  const test::Warnings warnings;
  f.launch({}, x, 0.75);
  BOOST_TEST(warnings.messages.size() == 3);
  std::thread([] { BOOST_TEST((sf::current_policy() == sf::Policy())); }).join();
}

BOOST_AUTO_TEST_CASE(a_cached_trace_still_meets_a_stricter_policy) {
  const sf::Kernel f = kernel("x", "x[0] = 2");
  {
    const test::Lenient lenient;
    f.launch({}, zeros(1));
  }
  CHECK_FAILS(f.launch({}, zeros(1)), "SFOverflowError: test.sfk:3:5: the literal 2");
}

TEST_ON_EACH_BACKEND(a_tuned_kernel_applies_exactly_once) {
  const sf::Buffer x = test::codes(test::Codes(300, 5));
  const sf::Kernel f = tuned("[{'B': 16}, {'B': 99999}, {'B': 512}, {'B': 4096}]");
  const sf::LaunchResult result = f.launch({.grid = covering, .backend = backend}, x, x, 300);
  BOOST_TEST(result.config->at("B") == 512);
  BOOST_TEST(x.codes() == test::Codes(300, 10), boost::test_tools::per_element());
  BOOST_TEST(f.launch({.grid = covering, .backend = backend}, x, x, 300).config == result.config);
  BOOST_TEST(f.launch({.grid = covering, .backend = backend}, x, x, 16).config->at("B") == 16);
  BOOST_TEST(f.launch({.grid = covering, .backend = backend}, x, x, 300, 4).grid.x == 75);
}

BOOST_AUTO_TEST_CASE(tuning_passes_over_configs_that_fault) {
  const sf::Buffer x = zeros(48);
  BOOST_TEST(
      tuned("[{'B': 64}, {'B': 16}]", "x[i] = 0.5").launch({covering}, x, x, 48).config->at("B") ==
      16);
  CHECK_FAILS(tuned("[{'B': 64}, {'B': 99999}]", "x[i] = 0.5").launch({covering}, x, x, 48),
              "store_out_of_bounds");
  const sf::Buffer aliased = zeros(4);
  // Only if the copies alias as the arguments do is the offset 0.
  BOOST_CHECK_NO_THROW(tuned("[{'B': 1}]", "x[1] = 0.5\n  x[16384 - sf.to_code(y[0])]")
                           .launch({}, aliased, aliased.slice(1, 4), 1));
  CHECK_FAILS(tuned("[{'n': 1}]"), "a config sets 'n', which is no constexpr parameter");
  CHECK_FAILS(kernel("n", "pass").autotune({{}}, {"m"}), "the key 'm' is no parameter");
}

BOOST_AUTO_TEST_CASE(wall_time_never_decides_a_result) {
  // They tie in cycles, and the first is by far the slower on the interpreter.
  for (int attempt = 0; attempt < 5; ++attempt) {
    const sf::Buffer x = zeros(1);
    const sf::Kernel f =
        kernel("x, B: sf.constexpr",
               "sf.fori_loop(0, 100000 // B**4, lambda t, c: c, ())\nx[0] = B / 32768")
            .autotune({{{"B", 1}}, {{"B", 10}}}, {});
    BOOST_TEST(f.launch({.backend = sf::Backend::interp}, x).config->at("B") == 1);
  }
}

BOOST_AUTO_TEST_CASE(tuning_by_time_takes_the_fastest_that_has_the_same_results) {
  // Loop control is free of cycles, so on the interpreter the first is the cheapest and the
  // slowest. The last is the fastest, and stores another value.
  const sf::Kernel f = kernel("x, B: sf.constexpr",
                              "sf.fori_loop(0, [2000000, 100, 0][B], lambda t, c: c, ())\n"
                              "for _ in range(B + 1): x[0] = [0.5, 0.5, 0.25][B]");
  const auto winner = [&](std::vector<sf::Config> configs, sf::TuneBy by) {
    const sf::Kernel tuned = f.autotune(std::move(configs), {}, by);
    return tuned.launch({.backend = sf::Backend::interp}, zeros(1)).config->at("B");
  };
  BOOST_TEST(winner({{{"B", 0}}, {{"B", 1}}, {{"B", 2}}}, sf::TuneBy::cycles) == 0);
  BOOST_TEST(winner({{{"B", 0}}, {{"B", 1}}, {{"B", 2}}}, sf::TuneBy::time) == 1);
  BOOST_TEST(winner({{{"B", 1}}, {{"B", 2}}, {{"B", 0}}}, sf::TuneBy::time) == 1);
  BOOST_TEST(winner({{{"B", 2}}, {{"B", 1}}, {{"B", 0}}}, sf::TuneBy::time) == 1);
  CHECK_FAILS(sf::Module::from_source("sf.autotune([{'B': 1}], by='speed')"),
              R"('by' is "cycles" or "time", not "speed")");
}

BOOST_AUTO_TEST_CASE(configs_that_share_a_grid_must_write_the_same_elements) {
  // The zeros that are written look like those that are not.
  for (const int size : {1024, 1 << 21}) {
    const sf::Kernel f = tuned("[{'B': 64}, {'B': 256}]");
    const sf::Buffer x = zeros(size);
    CHECK_FAILS(
        f.launch({.grid = size / 256}, x, x, size),
        fmt::format("the config (B=256) writes element {} of 'x', and (B=64) does not", size / 4));
    BOOST_CHECK_NO_THROW(f.launch({.grid = size / 64}, x, x, size));
    CHECK_FAILS(f.launch({.grid = size / 128}, x, x, size), "SFLaunchError: on the grid");
  }
}

BOOST_AUTO_TEST_CASE(no_integer_narrows_silently) {
  const sf::Kernel takes_int = test::kernel("n", "pass");
  CHECK_FAILS(takes_int.launch({}, std::uint64_t{1} << 63), "SFLaunchError: the argument 'n'");
  BOOST_CHECK_NO_THROW(takes_int.launch({}, std::uint64_t{INT64_MAX}));
  const sf::Kernel narrow = sf::jit("f", {"A", "B"}, [](int, std::size_t) {});
  CHECK_FAILS(narrow.launch({}, std::int64_t{1} << 32, 0), "'A' is 4294967296");
  CHECK_FAILS(narrow.launch({}, 0, -1), "'B' is -1");
  BOOST_CHECK_NO_THROW(narrow.launch({}, INT32_MIN, INT64_MAX));
}

BOOST_AUTO_TEST_SUITE_END()
