#include "analysis/independence.hpp"

#include "ir/text.hpp"
#include "test/support/harness.hpp"

namespace {

/// Why the programs of this body may not run at once, on buffers of 1000 elements.
std::string obstacle(const std::string& body, const sf::Dim3& grid, std::int64_t out_start = 1000) {
  const sf::Buffer memory = test::zeros(2000);
  const std::string prelude =
      "p, q, k = sf.program_id(0), sf.program_id(1), sf.arange(0, 8)\ni = p * 8 + k\n";
  const sf::Trace trace = test::kernel("x, out, n", prelude + body).trace({}, memory, memory, 0);
  const std::array<sfjit::ir::RawArgument, 3> arguments{
      {{memory.data(), 1000}, {memory.data() + out_start, 1000}, {nullptr, 30}}};
  return sfjit::analysis::prove_independence(sfjit::ir::parse(trace.emit(sf::Form::ir), "ir"),
                                             {grid, arguments})
      .obstacle;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(analysis_independence)

BOOST_AUTO_TEST_CASE(proves_the_usual_shapes) {
  BOOST_TEST(obstacle("out[i] = x[i + 1] + x[0]", 100) == "");
  BOOST_TEST(obstacle("out[i] = x[i] + out[i]", 100, 0) == "");
  BOOST_TEST(obstacle("out[2 * i] = x[i]\nout[2 * i + 1] = x[i]", 60) == "");
  BOOST_TEST(obstacle("with sf.predicate(~(i >= n)): out[i] = x[i]", 9999) == "");
  BOOST_TEST(obstacle("out[i] = x[sf.to_code(x[i]) // 128 + 256]", 100) == "");
  BOOST_TEST(
      obstacle("r, c = i[:, None], q * 8 + k\nsf.store(out + r * n + c, 0, (r < n) & (c < n))",
               {4, 4}) == "");
  BOOST_TEST(obstacle("r, c = (p // 4 * 8 + k)[:, None], p % 4 * 8 + k\nsf.store(out + r * n + c, "
                      "0, (r < n) & (c < n))",
                      16) == "");
  BOOST_TEST(
      obstacle(
          "def step(t, at):\n  out[at] = 0\n  return at + 8\nsf.fori_loop(0, n, step, p * 240 + k)",
          4) == "");
}

BOOST_AUTO_TEST_CASE(refuses_what_could_differ_from_running_in_order) {
  CHECK_CONTAINS(obstacle("out[i] = x[i]", 126),
                 "the load from 'x' on line 5 is not proved to stay in bounds");
  CHECK_CONTAINS(obstacle("out[k] = x[i]", 2),
                 "the store to 'out' on line 5 may write one element from several programs");
  CHECK_CONTAINS(obstacle("out[i] = x[i]", {2, 2}), "several programs");
  CHECK_CONTAINS(obstacle("out[p * 7 + k] = 0", 2), "several programs");
  CHECK_CONTAINS(obstacle("out[p // 2 * 8 + k] = 0", 4), "several programs");
  CHECK_CONTAINS(obstacle("out[i[:, None] * n + q * 8 + k] = 0", {2, 4}), "several programs");
  CHECK_CONTAINS(obstacle("out[i] = x[i]", 100, 1),
                 "may touch one element from different programs");
  CHECK_CONTAINS(obstacle("out[i] = x[n // (p - 3) * 0]", 8), "the division on line 5");
  CHECK_CONTAINS(obstacle("out[i * 2**61 * 8 + k] = 0", 2), "not proved");
}

BOOST_AUTO_TEST_SUITE_END()
