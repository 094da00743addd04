// The rules of docs/accuracy.md. test/python/test_accuracy.py holds whole kernels to NumPy.
#include <cmath>

#include "test/support/harness.hpp"

namespace {

using test::codes;
using test::zeros;

/// The twin of an int, in which `c` is the code 1003 and `t` the ints 0x75 and 3 in memory.
double twin_of(const std::string& statements) {
  const sf::Twins twins;
  const sf::AccuracyScope scope(twins);
  const sf::Buffer out = test::ints({0});
  test::kernel("x, t, out", "c = sf.to_code(x[0])\n" + statements + "\nout[0] = r")
      .launch({.backend = sf::Backend::interp}, codes({1003}), test::ints({0x75, 3}), out);
  return twins.get(out)[0];
}

const sf::AccuracyReport::Line& line_numbered(const sf::AccuracyReport& report, int number) {
  return *std::ranges::find(report.lines, number, &sf::AccuracyReport::Line::number);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(runtime_accuracy, test::Lenient)

BOOST_AUTO_TEST_CASE(ints_from_data_are_reals, *boost::unit_test::tolerance(1e-12)) {
  BOOST_TEST(twin_of("r = c >> 3") == 125.375);
  BOOST_TEST(twin_of("r = -c // 10") == -100.3);
  BOOST_TEST(twin_of("r = 2006 // (c >> 2)") == 8.0);
  BOOST_TEST(twin_of("r = sf.isqrt(c)") == std::sqrt(1003));
  BOOST_TEST(twin_of("r = (c << 60) >> 59") == 2006.0);
  BOOST_TEST(twin_of("r = sf.maximum(c >> 3, 100) + sf.sum(sf.full(4, c >> 1, dtype=sf.int64))") ==
             2131.375);
  BOOST_TEST(twin_of("r = t[0] * t[1] >> 1") == 175.5);
  BOOST_TEST(twin_of("r = c & -16") == 1003.0);
}

BOOST_AUTO_TEST_CASE(indices_counts_and_bits_follow_the_exact_run) {
  BOOST_TEST(twin_of("r = (sf.program_id(0) + 7) // 2") == 3.0);
  BOOST_TEST(twin_of("r = sf.bit_length(c >> 3) >> 1") == 3.0);
  BOOST_TEST(twin_of("r = c | 4") == 1007.0);
  BOOST_TEST(twin_of("r = c % 10") == 3.0);
  BOOST_TEST(twin_of("r = sf.where(c >> 3 > 125, 1, 0)") == 0.0);
  BOOST_TEST(twin_of("packed = t[0]\nr = (packed >> 4 & 15) + (packed & 15)") == 12.0);
  BOOST_TEST(twin_of("index = c >> 9\nr = t[index] + (c & 511) + index") == 495.0);
}

BOOST_AUTO_TEST_CASE(the_half_that_rounds_a_quotient_is_no_part_of_its_twin) {
  BOOST_TEST(twin_of("r = (c + 4) >> 3") == 125.375);
  BOOST_TEST(twin_of("r = (c + 7) >> 3") == 125.375);
  BOOST_TEST(twin_of("r = (c + 19) >> 3") == 127.75);
  BOOST_TEST(twin_of("r = (2 + c * 5) // 5") == 1003.0);
  BOOST_TEST(twin_of("r = sf.fori_loop(0, 2, lambda _, sum: sum + c, 4) >> 3") == 250.75);
  BOOST_TEST(twin_of("r = (c * 3 + c // 2) // c") == 3.0);
}

BOOST_AUTO_TEST_CASE(a_remainder_that_is_fed_back_is_no_part_of_the_signal) {
  BOOST_TEST(twin_of("r = (c >> 3) + ((c & 7) + c >> 3)") == 250.75);
  BOOST_TEST(twin_of("q = c // 8\nr = q + (c - q * 8 + c) // 8") == 250.75);
}

BOOST_AUTO_TEST_CASE(an_open_meaning_has_no_twin) {
  for (const char* open :
       {"r = (c >> 3) | 2", "r = (t[0] >> 4) + (t[0] & 15)", "r = (c + 3) >> 3", "r = -c >> 15"})
    BOOST_TEST(std::isnan(twin_of(open)), open);
}

BOOST_AUTO_TEST_CASE(literals_are_not_rounded, *boost::unit_test::tolerance(1e-9)) {
  BOOST_TEST(twin_of("r = sf.to_code(x[0] * 0.3)") == 300.9);
  BOOST_TEST(twin_of("r = sf.to_code(sf.scale(x[0], 100 / 3))") == 100300.0 / 3);
  BOOST_TEST(twin_of("r = sf.to_code(sf.table([0.1, 0.2])[1])") == 6553.6);
  BOOST_TEST(twin_of("r = sf.to_code(sf.maximum(x[0], -float('inf')))") == 1003.0);
}

BOOST_AUTO_TEST_CASE(a_tabulated_function_is_its_own_twin, *boost::unit_test::tolerance(1e-6)) {
  BOOST_TEST(twin_of("r = sf.to_code(sf.tabulate(lambda v: 9 * v * v)(x[0] * 0.3))") ==
                 9 * 300.9 * 300.9 / 32768 + 0.0,
             boost::test_tools::tolerance(1e-5));
  BOOST_TEST(twin_of("r = sf.to_code(sf.tabulate(lambda v: v / 4)(sf.scale(x[0], 100)))") ==
             25075.0);
}

BOOST_AUTO_TEST_CASE(a_line_that_saturates_gets_the_scale_that_would_fit) {
  const sf::PolicyScope strict(sf::Policy{});
  const sf::Buffer x = codes({24576, -8192, 0, 0});
  const sf::AccuracyReport report =
      test::kernel("x, out",
                   "i = sf.arange(0, 2)\nv = x[i]\ns = v + v + v + v\nout[i] = s * 0.25 + 1 - 1")
          .accuracy({}, x, x);
  CHECK_CODES(x, 24576, -8192, 0, 0);
  const sf::AccuracyReport::Line& sum = line_numbered(report, 5);
  BOOST_TEST((sum.range->low == -1 && sum.range->high == 3 && sum.saturated == 4));
  BOOST_TEST(sum.scale.value() == 32767 / (3.0 * 32768));
  BOOST_TEST(report.buffers.at(0).elements == 2);
  CHECK_CONTAINS(to_string(report),
                 "line 5: 4 saturated. It would fit if scaled by 0.333, or with 2 bits more");
}

BOOST_AUTO_TEST_CASE(the_line_that_loses_most_is_not_one_that_inherits_the_loss) {
  const sf::AccuracyReport report =
      test::kernel(
          "x, out",
          "i = sf.arange(0, 3)\nv = x[i] * 0.7\nsmall = v * 0.001\nout[i] = sf.scale(small, 999)")
          .accuracy({}, codes({30000, -21111, 12345}), zeros(3));
  BOOST_TEST(report.lines.at(report.worst_line.value()).number == 5);
  BOOST_TEST(line_numbered(report, 6).snr_db.value() < 40);
  BOOST_TEST(line_numbered(report, 6).own_snr_db.value() > 85);
}

BOOST_AUTO_TEST_CASE(only_the_last_value_of_each_written_element_counts) {
  const sf::AccuracyReport report =
      test::kernel("x, out, never", "out[1] = x[0] * 0.5\nout[1] = x[0]\nsf.store(never, 0, False)")
          .accuracy({}, codes({3}), zeros(5), zeros(0));
  BOOST_TEST((report.buffers.at(0).elements == 1 && report.buffers[0].snr_db == HUGE_VAL));
  CHECK_CONTAINS(to_string(report), "out: no error in 1 element\nnever: nothing was written\n");
}

BOOST_AUTO_TEST_CASE(a_wrap_counts_once_for_each_live_output) {
  const sf::Kernel kernel = test::kernel("x", R"(i = sf.arange(0, 4)
v = x[i]
with sf.predicate(i < 3):
    square = v * v
total = sf.sum(v + (1 << 62))
x[9] = total)");
  const sf::Buffer x = test::ints({1, 1LL << 32, -(1LL << 40), 1LL << 50});
  const sf::AccuracyReport report = kernel.accuracy({}, x);
  BOOST_TEST((line_numbered(report, 6).wraps == 2 && line_numbered(report, 6).bits == 82));
  BOOST_TEST(line_numbered(report, 7).wraps == 1);
  BOOST_TEST(report.fault.value().line == 8);

  const sf::EventReport events = kernel.events({}, x);
  BOOST_TEST(events.lines.at(1).int_range.value().low == -(1LL << 40));
  CHECK_CONTAINS(to_string(events),
                 "line 6: 2 wrapped, first in program (0, 0, 0), lane 1: "
                 "mul(4294967296, 4294967296) gave 0\n");
}

BOOST_AUTO_TEST_CASE(a_scope_keeps_twins_from_upload_to_the_last_launch) {
  const sf::Kernel third = test::kernel("x", "x[0] = x[0] * (1 / 3)");
  const sf::Twins twins;
  const sf::AccuracyScope scope(twins);
  const sf::Buffer x = sf::Device().upload({0.1, 0.9}), view = x.slice(1, 2);
  for (int launch = 0; launch < 2; ++launch) third.launch({}, view);
  BOOST_TEST(twins.get(x) == (std::vector{0.1, 0.1}), boost::test_tools::tolerance(1e-15)
                                                          << boost::test_tools::per_element());
  BOOST_TEST(twins.reports().at(1).buffers.at(0).bias == x.codes()[1] - twins.get(x)[1] * 32768);
  CHECK_FAILS(twins.set(x, std::vector{0.5}), "a buffer of 2 elements cannot take 1 twin");
}

BOOST_AUTO_TEST_CASE(recursion_is_listed_once) {
  const sf::EventReport report = test::kernel("x", R"(def total(low, high):
    return x[low] if high - low == 1 else total(low, (low + high) // 2) + total((low + high) // 2, high)
x[0] = total(0, 256))")
                                     .events({}, zeros(256));
  BOOST_TEST(report.lines.size() == 6U);
}

BOOST_AUTO_TEST_CASE(long_work_tells_its_progress_and_can_be_cancelled) {
  const sf::Kernel spin =
      test::kernel("x, n", "x[0] = sf.fori_loop(0, n, lambda _, v: v * v, x[0])");
  const sf::Buffer x = zeros(1);
  const std::array<sf::Argument, 2> arguments{x, 100'000};
  sf::Cancellation cancellation;
  const sf::Launch how{.grid = 2, .cancellation = &cancellation};
  const auto works = std::to_array<std::function<void(const sf::Progress&)>>(
      {[&](const sf::Progress& progress) { spin.accuracy(how, arguments, progress); },
       [&](const sf::Progress& progress) { spin.prove(how, {}, arguments, progress); }});
  for (const auto& work : works) {
    std::vector<double> heard;
    work([&](double done) { heard.push_back(done); });
    BOOST_TEST((heard.size() > 20 && std::ranges::is_sorted(heard) && heard.back() == 1));
    // A proof cannot know how many walks a loop with feedback will take.
    if (&work == works.data()) BOOST_TEST(std::abs(heard[heard.size() / 4] - 0.25) < 0.05);
    CHECK_FAILS(work([&](double) { cancellation.request(); }), "SFCancelledError");
    cancellation.reset();
  }
}

BOOST_AUTO_TEST_SUITE_END()
