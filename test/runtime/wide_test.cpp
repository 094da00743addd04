// Wide arithmetic, tables and int memory, against values that were worked out from the semantics.
#include <numeric>

#include "test/support/harness.hpp"

using sf::ElementType;
using test::codes;
using test::ints;
using test::kernel;
using test::zeros;

namespace {

/// `i` has a lane for each element of `x`.
sf::Counters run(sf::Backend backend, const std::string& body, const sf::Buffer& x,
                 const sf::Buffer& out) {
  return kernel("x, out", fmt::format("i = sf.arange(0, {})\n{}", x.size(), body))
      .launch({.backend = backend}, x, out)
      .counters;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(runtime_wide, test::Lenient)

TEST_ON_EACH_BACKEND(narrowing_rounds_ties_upward_and_never_wraps) {
  const sf::Buffer x = ints({6, -6, -7, 131069, 131070, -131070, -131071, INT64_MAX}),
                   out = zeros(8);
  BOOST_TEST(run(backend, "out[i] = sf.narrow(x[i], 2)", x, out).saturated == 3U);
  CHECK_CODES(out, 2, -1, -2, 32767, 32767, -32767, -32767, 32767);
  run(backend, "out[i] = sf.narrow(x[i], 63)", x, out);
  CHECK_CODES(out, 0, 0, 0, 0, 0, 0, 0, 1);
}

TEST_ON_EACH_BACKEND(a_scale_may_exceed_one) {
  const sf::Buffer x = codes({3, -3, 20000}), out = zeros(3);
  BOOST_TEST(run(backend, "out[i] = sf.scale(x[i], 2.5)", x, out).saturated == 1U);
  CHECK_CODES(out, 8, -7, 32767);
  run(backend, "out[i] = sf.scale(x[i], -1 / 8)", x, out);
  CHECK_CODES(out, 0, 0, -2500);
}

TEST_ON_EACH_BACKEND(a_traced_count_may_shift_every_bit_out) {
  const sf::Buffer counts = ints({0, 2, 63, 64, -1}), out = ints(test::Ints(5));
  run(backend, "out[i] = 3 << x[i]", counts, out);
  CHECK_INTS(out, 3, 12, INT64_MIN, 0, 0);
  run(backend, "out[i] = -9 >> x[i]", counts, out);
  CHECK_INTS(out, -9, -3, -1, -1, -1);
}

TEST_ON_EACH_BACKEND(bit_lengths_and_roots_are_exact_at_the_limits) {
  constexpr std::int64_t root = 3037000499;
  const sf::Buffer x = ints({0, -1, 255, root * root - 1, root * root, INT64_MIN}),
                   out = ints(test::Ints(6));
  run(backend, "out[i] = sf.bit_length(x[i])", x, out);
  CHECK_INTS(out, 0, 1, 8, 63, 63, 64);
  BOOST_TEST(run(backend, "out[i] = sf.isqrt(x[i])", x, out).invalid == 2U);
  CHECK_INTS(out, 0, 0, 15, root - 1, root, 0);
}

TEST_ON_EACH_BACKEND(an_int_dot_is_exact_and_wraps) {
  const std::string square = "v = x[i]\nout[0] = sf.sum(sf.dot(v[None, :], v[:, None], 1))";
  const sf::Buffer out = ints({0});
  // Two of these products are too much for a pairwise multiply-add.
  BOOST_TEST(run(backend, square, ints(test::Ints(64, -32768), ElementType::int16), out).macs ==
             64U);
  CHECK_INTS(out, (std::int64_t{1} << 36) + 1);
  BOOST_TEST(run(backend, square, ints({(std::int64_t{1} << 32) + 1, -3}), out).saturated == 0U);
  CHECK_INTS(out, (std::int64_t{1} << 33) + 11);
}

TEST_ON_EACH_BACKEND(a_running_sum_counts_each_step_that_clamps) {
  const sf::Buffer x = codes({30000, 30000, 1, -7}), out = zeros(4);
  BOOST_TEST(run(backend, "out[i] = sf.cumsum(x[i])", x, out).saturated == 2U);
  CHECK_CODES(out, 30000, 32767, 32767, 32760);
}

TEST_ON_EACH_BACKEND(the_first_extreme_wins) {
  const sf::Buffer x = codes({1, 9, 9, 0, 9, 0}), out = ints(test::Ints(6));
  run(backend, "out[0], out[1] = sf.argmax(x[i].reshape(2, 3)), sf.argmin(x[i])", x, out);
  CHECK_INTS(out.slice(0, 2), 1, 3);
  run(backend, "out[i.reshape(2, 3)] = sf.argmin(x[i].reshape(2, 3), axis=0, keepdims=True)", x,
      out);
  CHECK_INTS(out, 1, 0, 1, 1, 0, 1);
}

TEST_ON_EACH_BACKEND(a_table_faults_in_live_lanes_only) {
  const sf::Buffer x = ints({2, 0, 3}), out = ints({7, 7, 7});
  const std::string table = "t = sf.table([10, -2**40, 30])\n";
  run(backend, table + "with sf.predicate(i < 2): v = t[x[i]]\nout[i] = v", x, out);
  CHECK_INTS(out, 30, 10, 0);
  BOOST_TEST((test::fault_of([&] { run(backend, table + "t[x[i]]", x, out); }) ==
              sf::Fault{sf::FaultKind::table_load_out_of_bounds, {0, 0, 0}, 5, 3}));
}

TEST_ON_EACH_BACKEND(a_tabulated_function_is_correctly_rounded) {
  const sf::PolicyScope strict(sf::Policy::all(sf::Action::raise));
  test::Codes memory{-32768, 0, 3, 5, 32767};
  const sf::Buffer out = zeros(5);
  run(backend, "out[i] = sf.tabulate(lambda v: v / 2 if v else 1)(x[i])", sf::Device().wrap(memory),
      out);
  CHECK_CODES(out, -16384, 32767, 2, 2, 16384);
}

TEST_ON_EACH_BACKEND(kernels_that_differ_only_in_a_table_keep_their_own) {
  const sf::Buffer x = ints({1}), out = ints({0});
  for (const int entry : {5, 6}) {
    run(backend, fmt::format("out[i] = sf.table([0, {}, 9])[x[i]]", entry), x, out);
    CHECK_INTS(out, entry);
  }
}

TEST_ON_EACH_BACKEND(a_store_clamps_to_the_whole_range_of_its_type) {
  const sf::Buffer x = ints({-32768, -32769, std::int64_t{1} << 31});
  const sf::Buffer halves = ints({0, 0, 0}, ElementType::int16),
                   words = ints({0, 0, 0}, ElementType::int32);
  BOOST_TEST(run(backend, "out[i] = x[i]", x, halves).saturated == 2U);
  CHECK_INTS(halves, -32768, -32768, 32767);
  BOOST_TEST(run(backend, "out[i] = x[i]", x, words).saturated == 1U);
  CHECK_INTS(words, -32768, -32769, INT32_MAX);
  BOOST_TEST(run(backend, "out[i * 0] = x[i]", x, halves).saturated == 2U);
  run(backend, "t = sf.shared(3, dtype=sf.int16)\nt[i] = x[i]\nout[i] = t[2 - i]", x, words);
  CHECK_INTS(words, 32767, -32768, -32768);
}

TEST_ON_EACH_BACKEND(a_loop_carries_a_pointer) {
  const sf::Buffer out = ints(test::Ints(8));
  kernel("out",
         "def step(t, p):\n  p[0] = t + sf.num_programs(1)\n  return p + 2\n"
         "sf.fori_loop(0, 3, step, out)[1] = -1")
      .launch({.grid = {1, 5}, .backend = backend}, out);
  CHECK_INTS(out, 5, 0, 6, 0, 7, 0, 0, -1);
}

BOOST_AUTO_TEST_CASE(a_buffers_type_is_part_of_its_kind) {
  const sf::Kernel copy = kernel("x, out", "out[0] = x[0]");
  const sf::Buffer out = ints({0});
  for (const ElementType type : {ElementType::int16, ElementType::int32, ElementType::int64}) {
    copy.launch({}, ints({-size_in_bytes(type), 1}, type), out);
    CHECK_INTS(out, -size_in_bytes(type));
  }
  CHECK_FAILS(copy.launch({}, zeros(1), out), "since 'out' holds int64");

  test::Codes memory(4);
  CHECK_FAILS(
      kernel("a, b", "pass")
          .launch({}, sf::Device().wrap(memory), sf::Device().wrap_ints(memory).slice(3, 4)),
      "SFLaunchError: the arguments 'b' and 'a' overlap, and have the different types");
}

BOOST_AUTO_TEST_CASE(floats_and_strings_are_constexprs) {
  const sf::Kernel f = kernel("x, GAIN: sf.constexpr, HOW: sf.constexpr = 'up'",
                              "x[0] = sf.scale(x[0], GAIN if HOW == 'up' else 1 / GAIN)");
  const sf::Buffer x = codes({100});
  f.launch({}, x, 2.5);
  CHECK_CODES(x, 250);
  f.launch({}, x, 2.5, "down");
  CHECK_CODES(x, 100);
  f.launch({}, x, 1.5);
  CHECK_CODES(x, 150);
  CHECK_FAILS(f.launch({}, "x", 2), "(it is no constexpr)");
}

// In each, a bound that the passes work out is a constant beyond 64 bits.
BOOST_AUTO_TEST_CASE(a_bound_that_would_wrap_proves_nothing) {
  test::Codes ramp(4096);
  std::iota(ramp.begin(), ramp.end(), std::int16_t{1});
  const sf::Buffer x = codes(ramp), wide = ints({0, INT64_MAX - 2}), out = zeros(256);
  for (const char* body :
       {"out[0] = x[0x7fffffffffffffff - wide[0]]",
        "with sf.predicate(n > 0):\n  x[n % 2 + 0x7ffffffffffffffe]\n  x[n % 2 + "
        "-0x7fffffffffffffff]",
        "j = sf.arange(0, 8)\nout[j] = x[j * (2**60 + 2**57) >> 55]",
        "out[i] = sf.narrow((code(x[i]) & 2) * 2**61 + (code(x[i + 1]) & 4) * 2**60 +\n"
        "  (code(x[i + 2]) & 8) * 2**59 + (code(x[i + 3]) & 1) * 2**62 + code(x[0]) * code(x[i]), "
        "50)",
        "step = lambda t, s: s + code(x[i + (t - wide[1])]) * code(x[t - wide[1]])\n"
        "out[i] = sf.narrow(sf.fori_loop(wide[1], wide[1] + 32, step, i * 0), 8)"}) {
    const sf::Kernel f =
        kernel("x, wide, out, n", std::string("i, code = sf.arange(0, 256), sf.to_code\n") + body);
    BOOST_TEST(f.check({}, x, wide, out, 1).value_or("") == "", body);
  }
}

BOOST_AUTO_TEST_SUITE_END()
