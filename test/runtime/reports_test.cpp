// What a tool or a driver can learn about a kernel.
#include "test/support/harness.hpp"

using test::zeros;

BOOST_AUTO_TEST_SUITE(runtime_reports)

BOOST_AUTO_TEST_CASE(a_signature_has_the_parameters_that_a_launch_passes) {
  using Kind = sf::Signature::Parameter::Kind;
  const sf::Signature signature = test::kernel("x, B: sf.constexpr, out, a, n", "out[n] = x[B] * a")
                                      .trace({}, zeros(1), 0, zeros(1), 0.5, 0)
                                      .signature();
  std::vector<std::tuple<std::string, Kind, bool, bool>> parameters;
  for (const auto& [name, kind, is_loaded, is_stored] : signature.parameters)
    parameters.emplace_back(name, kind, is_loaded, is_stored);
  BOOST_TEST((signature.name == "f" && !signature.block));
  BOOST_TEST((parameters == decltype(parameters){{"x", Kind::buffer, true, false},
                                                 {"out", Kind::buffer, false, true},
                                                 {"a", Kind::sf16, false, false},
                                                 {"n", Kind::integer, false, false}}));
}

BOOST_AUTO_TEST_CASE(events_come_by_line_with_the_first_lane) {
  const sf::Buffer x = test::codes({100, 30000, -30000});
  const sf::EventReport report =
      test::kernel("x", "i = sf.arange(0, 3)\nx[i] = x[i] + x[i]\nx[3] = 0").events({}, x);
  CHECK_CODES(x, 100, 30000, -30000);
  BOOST_TEST(report.fault.value().line == 5);
  const sf::EventReport::Line& line = report.lines.at(1);
  BOOST_TEST((line.file == "test.sfk" && line.number == 4 && line.events.size() == 1));
  BOOST_TEST(line.range.value().low.code() == -32767);
  const sf::EventReport::Occurrence& first = line.events.at(sf::Event::saturated);
  BOOST_TEST((first.count == 2 && first.lane == 1 && first.op == "add"));
  BOOST_TEST(std::get<sf::Scalar>(first.operands.at(1)).code() == 30000);
  BOOST_TEST(first.result.code() == 32767);
}

BOOST_AUTO_TEST_CASE(a_store_that_clamps_an_int_is_an_event) {
  const sf::EventReport report =
      test::kernel("x", "x[0] = x[0] - 40000").events({}, test::ints({1}, sf::ElementType::int16));
  const sf::EventReport::Occurrence& first = report.lines.at(0).events.at(sf::Event::saturated);
  BOOST_TEST((first.op == "store" && first.int_result == -32768));
  CHECK_CONTAINS(to_string(report), "-39999");
}

BOOST_AUTO_TEST_SUITE_END()
