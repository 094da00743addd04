#include "analysis/coverage.hpp"

#include "ir/text.hpp"
#include "test/support/harness.hpp"

namespace {

using namespace sfjit;

/// Whether three programs are sure to fill all 20 elements of `out`.
bool fills(const std::string& body) {
  const sf::Buffer any;
  const ir::Kernel kernel =
      ir::parse(test::kernel("x, out, n", "i = sf.program_id(0) * 8 + sf.arange(0, 8)\n" + body)
                    .trace({}, any, any, 0)
                    .emit(sf::Form::ir),
                "test");
  const std::vector<ir::RawArgument> arguments{{nullptr, 24}, {nullptr, 20}, {nullptr, 20}};
  return std::ranges::any_of(analysis::certain_stores(kernel, {{3, 1, 1}, arguments})[1],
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

BOOST_AUTO_TEST_SUITE_END()
