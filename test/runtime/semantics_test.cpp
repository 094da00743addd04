// docs/semantics.md, rule by rule.
#include <algorithm>

#include "test/support/harness.hpp"

using test::codes;
using test::kernel;
using test::zeros;

BOOST_FIXTURE_TEST_SUITE(runtime_semantics, test::Lenient)

TEST_ON_EACH_BACKEND(counters_describe_the_traced_kernel) {
  const sf::Buffer x = zeros(256);
  const sf::Kernel f = kernel("x, n", R"(i = sf.arange(0, 256)
m = x[i].reshape(16, 16)
unused = sf.sum(sf.dot(m, m), axis=0)
def step(t, carry):
  sf.barrier()
  x[t] += 0.25
sf.fori_loop(0, n, step, ()))");
  const sf::Counters counters = f.launch({.grid = {2, 3}, .backend = backend}, x, 5).counters;
  BOOST_TEST((counters == sf::Counters{.programs = 6,
                                       .lane_ops = 6 * (256 + 256 + 15),
                                       .macs = 6 * 4096,
                                       .loads = 36,
                                       .stores = 30,
                                       .barriers = 30,
                                       .saturated = counters.saturated,
                                       .underflow = counters.underflow}));
  BOOST_TEST(counters.cycles() == 13 + 6 + 36 + 30 + 30);
}

TEST_ON_EACH_BACKEND(sums_and_dots_clamp_in_order_and_count_once) {
  const sf::Buffer x = codes({30000, 30000, 30000, -30000}), out = zeros(3);
  const sf::Kernel f = kernel("x, out", R"(i = sf.arange(0, 4)
out[0] = sf.sum(x[i])
out[1] = sf.sum(x[3 - i])
out[2] = sf.dot(x[i][None, :], sf.full((4, 1), 0.75)).reshape(()))");
  BOOST_TEST(f.launch({.backend = backend}, x, out).counters.saturated == 3);
  CHECK_CODES(out, 2767, 32767, 10267);
}

TEST_ON_EACH_BACKEND(a_long_sum_clamps_at_one_end_or_at_both) {
  const sf::Kernel f = kernel("x, out", "out[0] = sf.sum(x[sf.arange(0, 600)])");
  for (const int step : {100, 217, 256, 437, 438, 5000}) {
    for (const int sign : {1, -1}) {
      // Up for 150 codes, down for 150, and so on.
      test::Codes x;
      int total = 0;
      unsigned saturated = 0;
      for (int at = 0; at < 600; ++at) {
        x.push_back(static_cast<std::int16_t>((at / 150 % 2 == 0 ? sign : -sign) * step + at % 7));
        saturated |= std::abs(total + x.back()) > sf::max_code;
        total = std::clamp(total + x.back(), -32767, 32767);
      }
      const sf::Buffer out = zeros(1);
      BOOST_TEST(f.launch({.backend = backend}, codes(x), out).counters.saturated == saturated);
      BOOST_TEST(out.codes()[0] == total);
    }
  }
}

TEST_ON_EACH_BACKEND(a_gather_reads_any_stretch_of_a_table) {
  constexpr int lanes = 1500, first = 3;
  const sf::Kernel f = kernel("indices, table, out", R"(i = sf.arange(0, 1500)
out[i] = table[sf.to_code(indices[i])])");
  for (const int span : {1, 63, 64, 65, 127, 200, 256, 511, 512, 513, 1023, 1024, 1025}) {
    test::Codes indices, table, expected;
    for (int at = 0; at < first + span; ++at) table.push_back(static_cast<std::int16_t>(at * -29));
    for (int lane = 0; lane < lanes; ++lane) {
      indices.push_back(static_cast<std::int16_t>(first + (lanes - lane) % span));
      expected.push_back(table[indices.back()]);
    }
    const sf::Buffer out = zeros(lanes);
    f.launch({.backend = backend}, codes(indices), codes(table), out);
    BOOST_TEST((out.codes() == expected), "with " << span << " entries");
  }
}

TEST_ON_EACH_BACKEND(ints_wrap_and_floor) {
  const sf::Buffer out = zeros(7);
  const sf::Kernel f = kernel("out, least, k", R"(i = sf.arange(0, 2)
out[i] = sf.from_code((i * 14 - 7) // k * 10 + (i * 14 - 7) % k)
out[2] = sf.from_code(least // -1)
out[3] = sf.from_code(least % -1)
out[4] = sf.from_code(least - 1 >> 62)
out[5 + i] = sf.from_code(abs(least + i)))");
  f.launch({.backend = backend}, out, INT64_MIN, -2);
  CHECK_CODES(out, 29, -41, -32767, 0, 1, -32767, 32767);
}

TEST_ON_EACH_BACKEND(a_predicate_masks_memory_and_events_but_not_results) {
  const sf::Buffer x = codes({20000, 20000}), out = zeros(4);
  const sf::Kernel f = kernel("x, out, a", R"(i = sf.arange(0, 4)
with sf.predicate(i < 2):
  v = x[i] + (a + a)
out[i] = v)");
  BOOST_TEST(f.launch({.backend = backend}, x, out, 0.75).counters.saturated == 4);
  CHECK_CODES(out, 32767, 32767, 32767, 32767);
  const sf::Kernel dividing = kernel("", "i = sf.arange(0, 4)\nwith sf.predicate(i > 0): 1 // i");
  BOOST_TEST((test::fault_of([&] { dividing.launch({.backend = backend}); }) ==
              sf::Fault{sf::FaultKind::integer_division_by_zero, {0, 0, 0}, 4, {}}));
}

TEST_ON_EACH_BACKEND(a_fault_writes_nothing_and_keeps_what_came_before) {
  const sf::Buffer out = zeros(7);
  const sf::Kernel f = kernel("out", R"(p = sf.program_id(0) + 2 * sf.program_id(1)
out[0] = sf.from_code(p)
out[1 + p * 2 + sf.arange(0, 3)] = sf.from_code(10 + p)
out[0] = 0.5)");
  const auto fault = test::fault_of([&] { f.launch({.grid = {2, 2}, .backend = backend}, out); });
  BOOST_TEST((fault == sf::Fault{sf::FaultKind::store_out_of_bounds, {0, 1, 0}, 5, 7}));
  CHECK_CODES(out, 2, 10, 10, 11, 11, 11, 0);
}

TEST_ON_EACH_BACKEND(an_access_whose_range_of_offsets_wraps_still_faults) {
  for (const char* body : {"i = n + sf.arange(0, 2)\nsf.load(x + i, mask=i >= 0)",
                           "i = n + sf.arange(0, 2)\nsf.store(x + i, 0, mask=i > 5)",
                           "def outer(a, c):\n"
                           "    return sf.fori_loop(0, a + n, lambda b, c: c + x[b + n], c)\n"
                           "sf.fori_loop(0, 2, outer, sf.zeros(1))"}) {
    const auto fault = test::fault_of(
        [&] { kernel("x, n", body).launch({.backend = backend}, zeros(4), INT64_MAX); });
    BOOST_TEST((fault && fault->offset == INT64_MAX), body);
  }
}

TEST_ON_EACH_BACKEND(an_op_reads_all_before_it_writes) {
  const sf::Buffer memory = zeros(200);
  for (std::int16_t at = 0; at < 200; ++at) memory.data()[at] = at;
  kernel("x, out", "i = sf.arange(0, 128)\nout[i] = x[i]")
      .launch({.backend = backend}, memory, memory.slice(1, 200));
  for (int at = 1; at <= 128; ++at) BOOST_TEST(memory.data()[at] == at - 1);

  const sf::Buffer x = codes({1, 2, 3, 4});
  kernel("x", "i = sf.arange(0, 4)\nv = x[i]\nx[i] = 0\nx[i // 2] = v")
      .launch({.backend = backend}, x);
  CHECK_CODES(x, 2, 4, 0, 0);
}

TEST_ON_EACH_BACKEND(borrowed_memory_may_hold_the_lowest_int16) {
  test::Codes mine(64, INT16_MIN);
  const sf::Buffer out = zeros(3);
  const sf::Kernel f = kernel(
      "x, out",
      "v = x[sf.arange(0, 64)]\nout[0] = -x[0]\nout[1] = sf.min(v)\nout[2] = sf.max(abs(v))");
  BOOST_TEST(f.launch({.backend = backend}, sf::Device().wrap(mine), out).counters.saturated == 0);
  CHECK_CODES(out, 32767, -32767, 32767);
}

TEST_ON_EACH_BACKEND(shared_memory_starts_at_zero_in_each_program) {
  const sf::Buffer out = zeros(4);
  const sf::Kernel f = kernel("out",
                              "t = sf.shared((2, 2))\nt[sf.program_id(0), 1] += "
                              "0.5\nout[sf.arange(0, 4)] = t[sf.arange(0, 4)]");
  f.launch({.grid = 2, .backend = backend}, out);
  CHECK_CODES(out, 0, 0, 0, 16384);
  BOOST_TEST((test::fault_of([&] { f.launch({.grid = 3, .backend = backend}, out); }) ==
              sf::Fault{sf::FaultKind::shared_load_out_of_bounds, {2, 0, 0}, 4, 5}));
}

TEST_ON_EACH_BACKEND(events_are_counted_past_16_bits) {
  const sf::Kernel f = kernel(
      "x",
      "v = x[sf.arange(0, 8192)[:, None] * 3 + sf.arange(0, 2)]\nfor _ in range(40): v = v + 0.75");
  BOOST_TEST(f.launch({.grid = 2, .backend = backend}, zeros(3 * 8192)).counters.saturated ==
             2 * 39 * 16384);
}

TEST_ON_EACH_BACKEND(carries_move_at_once) {
  const sf::Buffer out = zeros(4);
  const sf::Kernel f = kernel("out, n", R"(i = sf.arange(0, 2)
a, b = sf.fori_loop(0, n, lambda t, c: (c[1], c[0] * 2), (i, i + 5))
out[i], out[2 + i] = sf.from_code(a), sf.from_code(b))");
  f.launch({.backend = backend}, out, 3);
  CHECK_CODES(out, 10, 12, 0, 4);
  f.launch({.backend = backend}, out, -1);
  CHECK_CODES(out, 0, 1, 5, 6);
}

BOOST_AUTO_TEST_SUITE_END()
