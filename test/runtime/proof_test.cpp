// What docs/proof.md says is proved. test/python/test_proofs.py has the tight bounds, and the
// fuzzer the soundness.
#include "test/support/harness.hpp"

namespace {

using test::zeros;

/// Of a kernel in which `v` is `x[0]` and `c` its code. `t` holds the codes 100, 200, 300 and
/// 30000.
sf::ProofReport prove(const std::string& body, double low, double high) {
  return test::kernel("x, t, out", "v, c = x[0], sf.to_code(x[0])\n" + body)
      .prove({}, {{"x", {low, high}}}, zeros(8), test::codes({100, 200, 300, 30000}), zeros(4));
}

/// "proved", or each line in doubt with its first hazard, and whether data were found to meet one.
std::string outcome(const std::string& body, double low = -1, double high = 1) {
  const sf::ProofReport report = prove(body, low, high);
  std::string text = report.proved ? "proved" : "";
  for (const sf::ProofReport::Line& line : report.lines) {
    if (!line.hazards.empty())
      text += fmt::format("{}:{} ", line.number, to_string(line.hazards[0]));
  }
  return text + (report.proved ? "" : report.counterexample ? "met" : "unmet");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(runtime_proof)

BOOST_AUTO_TEST_CASE(each_hazard_is_ruled_out_or_met) {
  BOOST_TEST(outcome("out[0] = v + x[1]", -0.4999, 0.4999) == "proved");
  BOOST_TEST(outcome("out[0] = v + x[1]", -0.5, 0.4999) == "4:saturated met");
  BOOST_TEST(outcome("out[0] = 0.1 / v", 0.2, 1) == "proved");
  BOOST_TEST(outcome("out[0] = 0 / v", 0, 1) == "4:div0 met");
  BOOST_TEST(outcome("out[0] = sf.sqrt(v)", 0, 1) == "proved");
  BOOST_TEST(outcome("out[0] = sf.sqrt(0.25 - v)", 0, 0.26) == "4:invalid met");
  BOOST_TEST(outcome("wide = c << 48") == "proved");
  BOOST_TEST(outcome("wide = c << 49") == "4:wrap met");
  BOOST_TEST(outcome("out[0] = t[c >> 13]", 0, 1) == "proved");
  BOOST_TEST(outcome("out[0] = t[c >> 12]", 0, 1) == "4:fault met");
  BOOST_TEST(outcome("ratio = 5 // c", -1, 0) == "4:fault met");
  BOOST_TEST(outcome("sf.shared(1, dtype=sf.int16)[0] = c * 2") == "4:saturated met");
}

BOOST_AUTO_TEST_CASE(underflow_is_no_hazard) {
  BOOST_TEST(outcome("out[0] = v * 0.001") == "proved");
}

BOOST_AUTO_TEST_CASE(a_fault_that_no_data_avoid_ends_the_proof) {
  BOOST_TEST(outcome("out[4] = v\nsf.fori_loop(0, 2**62, lambda _, s: s + s, v)") == "4:fault met");
}

BOOST_AUTO_TEST_CASE(a_line_has_its_range_headroom_and_bits) {
  const sf::ProofReport::Line line =
      prove("out[0] = sf.narrow(sf.to_code(x[1]) * 3, 2)", -0.5, 0.25).lines.at(1);
  BOOST_TEST((line.range->low == -0.375 && line.range->high == 0.1875 && line.bits == 17));
  BOOST_TEST(line.headroom_db.value() == 8.5191, boost::test_tools::tolerance(1e-4));
}

BOOST_AUTO_TEST_CASE(a_value_is_known_to_equal_itself) {
  BOOST_TEST(outcome("out[0] = sf.sqrt(x[1] * x[1])") == "proved");
  BOOST_TEST(outcome("root = sf.isqrt(c * sf.to_code(v))") == "proved");
  BOOST_TEST(outcome("out[0] = sf.sqrt(x[1] * x[2])") == "4:invalid unmet");
  BOOST_TEST(outcome("out[0] = v - x[0]") == "proved");
}

BOOST_AUTO_TEST_CASE(a_test_of_a_value_bounds_it) {
  BOOST_TEST(outcome("out[0] = sf.where(v > 0.25, 0.25, v) + 0.5") == "proved");
  BOOST_TEST(outcome("out[0] = sf.load(t + c, (c >= 0) & (c < 3)) + 0.5") == "proved");
  BOOST_TEST(
      outcome("out[0] = sf.load(t + c, (c >= 0) & (c <= 3)) + 0.5").starts_with("4:saturated"));
  BOOST_TEST(outcome("with sf.predicate(~(v < 0)):\n    out[0] = sf.sqrt(v)") == "proved");
  BOOST_TEST(outcome("ratio = 5 // sf.where(c == 0, 1, c)", 0, 1) == "proved");
}

BOOST_AUTO_TEST_CASE(a_store_that_may_not_happen_keeps_what_was_there) {
  BOOST_TEST(outcome("t[3] = 0\nout[0] = t[3] + 0.5") == "proved");
  BOOST_TEST(outcome("sf.store(t + 3, 0, v < 0)\nout[0] = t[3] + 0.5") == "5:saturated met");
  BOOST_TEST(outcome("t[c & 1] = 0.75\nout[0] = t[2] + 0.5") == "proved");
  BOOST_TEST(outcome("t[c & 1] = 0.75\nout[0] = t[0] + 0.5") == "5:saturated met");
}

BOOST_AUTO_TEST_CASE(trips_may_depend_on_the_data) {
  const auto sum_of = [](const char* trips) {
    return fmt::format("out[0] = sf.fori_loop(0, {}, lambda _, s: s + 0.1, 0.0)", trips);
  };
  BOOST_TEST(outcome(sum_of("c >> 12")) == "proved");
  BOOST_TEST(outcome(sum_of("c >> 11")).starts_with("4:saturated"));
  BOOST_TEST(
      outcome("out[0] = sf.fori_loop(0, c << 20, lambda i, s: sf.maximum(s, x[i & 7]), v)") ==
      "proved");
}

BOOST_AUTO_TEST_CASE(feedback_is_proved_where_it_is_linear_or_its_bounds_shrink) {
  const auto filter = [](const char* feedback) {
    return fmt::format(
        "sf.fori_loop(0, 500, lambda i, y: (x[i % 8] * 0.05 + {}, y[0]), (0.0, 0.0))", feedback);
  };
  BOOST_TEST(outcome(filter("y[0] * 0.9")) == "proved");
  BOOST_TEST(outcome(filter("y[0] * 0.9 - y[1] * 0.5")) == "proved");
  const std::string bent = filter("y[0] * 0.9 - sf.maximum(y[1], -0.5) * 0.5");
  BOOST_TEST(outcome(bent) == "4:saturated unmet");
  CHECK_CONTAINS(to_string(prove(bent, -1, 1)), "That is no counter-example");
}

BOOST_AUTO_TEST_CASE(a_counterexample_follows_an_input_along_every_path) {
  BOOST_TEST(outcome("d = x[1] * 0.1 - x[2] * 0.3\nout[0] = d - x[1] * 0.6 + x[3] * 0.3") ==
             "5:saturated met");
  BOOST_TEST(outcome("out[0] = sf.sum(x[sf.arange(0, 8)] * x[sf.arange(0, 8)])", -0.36, 0.1) ==
             "4:saturated met");
  BOOST_TEST(outcome("s = sf.shared(2)\ns[1] = -abs(v)\nout[0] = s[1] - sf.maximum(x[1], 0)", -0.6,
                     0.6) == "6:saturated met");
}

BOOST_AUTO_TEST_CASE(later_programs_see_what_earlier_ones_wrote) {
  const sf::Kernel grow = test::kernel("x, out", "out[0] = x[0] + 0.25");
  const sf::Buffer x = zeros(1);
  BOOST_TEST(grow.prove({3}, {{"x", {0, 0.2}}}, x, x).proved);
  BOOST_TEST(!grow.prove({4}, {{"x", {0, 0.2}}}, x, x).proved);
  BOOST_TEST(grow.prove({4}, {{"x", {0, 0.2}}}, x, zeros(1)).proved);
  CHECK_CODES(x, 0);
}

BOOST_AUTO_TEST_CASE(a_bad_range_names_its_argument) {
  const sf::Buffer x = zeros(2), counts = test::ints({0}, sf::ElementType::int16);
  const auto with = [&](const sf::DataRanges& ranges) {
    test::kernel("x, y, counts, n, B: sf.constexpr", "x[0] = y[0]")
        .prove({}, ranges, x, x, counts, 1, 2);
  };
  CHECK_FAILS(with({{"count", {0, 1}}}),
              "SFLaunchError: there is a range for 'count', which is no buffer or sf16 scalar of "
              "'f'; did you mean 'counts'?");
  CHECK_FAILS(with({{"B", {0, 1}}}), "range for 'B'");
  CHECK_FAILS(with({{"n", {0, 1}}}), "the argument 'n' is an int");
  CHECK_FAILS(with({{"x", {0.5, -0.5}}}), "the range of 'x' is empty, since 0.5 is above -0.5");
  CHECK_FAILS(with({{"x", {-100, 100}}}),
              "the range of 'x' ends at -100, and sf16 values lie within -1:1");
  CHECK_FAILS(with({{"counts", {0, 0.5}}}), "the range of 'counts' ends at 0.5, which is no int16");
  CHECK_FAILS(with({{"counts", {0, 32768}}}), "ends at 32768, which is no int16");
  CHECK_FAILS(with({{"x", {0, 0.1}}, {"y", {0.2, 1}}}),
              "'x' and 'y' overlap, and their ranges do not");
}

BOOST_AUTO_TEST_SUITE_END()
