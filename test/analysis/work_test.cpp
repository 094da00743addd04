#include "analysis/work.hpp"

#include "test/support/harness.hpp"
#include "test/support/samples.hpp"

namespace {

/// The estimate over the work that a launch of two programs really does.
double excess(const std::string& bound) {
  const sf::Kernel kernel =
      test::kernel("x, n", fmt::format("i = sf.program_id(0) * 16 + sf.arange(0, 16)\n"
                                       "x[i] = sf.fori_loop(0, {}, lambda t, v: abs(v), x[i])",
                                       bound));
  const sf::Buffer x = test::zeros(32);
  const std::array<sfjit::ir::RawArgument, 2> arguments{{{x.data(), 32}, {nullptr, 100}}};
  const sfjit::ir::Kernel traced = test::sample_ir(kernel);
  return sfjit::analysis::WorkEstimate(traced).at_most({2, arguments}) /
         static_cast<double>(kernel.launch({.grid = 2}, x, 100).counters.lane_ops);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(analysis_work)

BOOST_AUTO_TEST_CASE(a_bound_from_the_arguments_gives_the_real_work) {
  for (const char* bound : {"7", "n", "n // 8 + 1", "-n"})
    BOOST_TEST(excess(bound) == 1, boost::test_tools::tolerance(0.1));
}

BOOST_AUTO_TEST_CASE(any_other_bound_gives_more) {
  BOOST_TEST(excess("sf.program_id(0) * n") > 1.5);
  BOOST_TEST(excess("sf.to_code(x[0])") > 1000);
}

BOOST_AUTO_TEST_SUITE_END()
