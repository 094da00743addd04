#include "analysis/coverage.hpp"

#include "ir/text.hpp"
#include "test/support/harness.hpp"

namespace {

using namespace sfjit;

/// What three programs are sure to store to, of the 20 elements of `out`.
std::vector<Interval> stored(const std::string& body) {
  const sf::Buffer any;
  const ir::Kernel kernel =
      ir::parse(test::kernel("x, out, n", "i = sf.program_id(0) * 8 + sf.arange(0, 8)\n" + body)
                    .trace({}, any, any, 0)
                    .emit(sf::Form::ir),
                "test");
  const std::vector<ir::RawArgument> arguments{{nullptr, 24}, {nullptr, 20}, {nullptr, 20}};
  return analysis::certain_stores(kernel, {{3, 1, 1}, arguments})[1];
}

bool fills(const std::string& body) {
  return std::ranges::any_of(stored(body),
                             [](const Interval& run) { return Interval{0, 19}.within(run); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(analysis_coverage)

BOOST_AUTO_TEST_CASE(a_masked_row_and_a_loop_fill_their_buffer) {
  BOOST_TEST(fills("sf.store(out + i, x[i], i < n)"));
  BOOST_TEST(fills("sf.store(out + (n - 1 - i), x[i], i < n)"));
  BOOST_TEST(fills("sf.fori_loop(0, n, lambda t, _: sf.store(out + t, x[t]), None)"));
}

BOOST_AUTO_TEST_CASE(a_gap_or_a_dependence_on_data_does_not) {
  BOOST_TEST(!fills("sf.store(out + i, x[i], i < n - 1)"));
  BOOST_TEST(!fills("sf.store(out + i, x[i], (i < n) & (i != 3))"));
  BOOST_TEST(!fills("sf.store(out + i, x[i], (i < n) & (x[i] > 0))"));
  BOOST_TEST(!fills("sf.store(out + 2 * i, x[i], i < 10)"));
  BOOST_TEST(!fills("sf.fori_loop(0, sf.to_code(x[0]), lambda t, _: sf.store(out + t, 0), None)"));
}

BOOST_AUTO_TEST_CASE(interleaved_stores_fill_their_buffer_together) {
  BOOST_TEST(fills("sf.store(out + 2 * i + 1, x[i], i < 10)\nsf.store(out + 2 * i, x[i], i < 10)"));
  BOOST_TEST(!fills("sf.store(out + 2 * i + 1, x[i], i < 9)\nsf.store(out + 2 * i, x[i], i < 10)"));
  BOOST_TEST(!fills("sf.store(out + 3 * i + 1, x[i], i < 7)\nsf.store(out + 3 * i, x[i], i < 7)"));
}

BOOST_AUTO_TEST_CASE(rows_within_a_padding_are_runs_of_their_own) {
  const std::vector<Interval> runs = stored("out[sf.program_id(0) * 7 + sf.arange(1, 5)] = 0");
  BOOST_TEST((runs == std::vector<Interval>{{1, 4}, {8, 11}, {15, 18}}));
}

BOOST_AUTO_TEST_SUITE_END()
