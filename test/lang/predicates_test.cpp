// Code that tracing would drop, or run only once. The Python package is held to the same cases.
#include <boost/algorithm/string/finder.hpp>
#include <boost/algorithm/string/iter_find.hpp>

#include "files/text.hpp"
#include "test/support/harness.hpp"

namespace {

void check_cases(const std::string& file) {
  const std::string text = sfjit::read_file(file, 1 << 20);
  std::vector<std::string> cases;
  boost::iter_split(cases, text, boost::first_finder("\n--- "));
  BOOST_REQUIRE(cases.size() > 10);
  for (const std::string& each : std::span(cases).subspan(1)) {
    BOOST_TEST_INFO_SCOPE(each);
    const std::string expected = each.substr(0, each.find('\n')),
                      body = each.substr(expected.size());
    const sf::Buffer x = test::zeros(4);
    const std::string error = test::error_of([&] {
      test::kernel("x, ON: sf.constexpr = True", "i = sf.arange(0, 4)" + body)
          .launch({.backend = sf::Backend::interp}, x);
    });
    CHECK_CONTAINS(error, expected == "ok" ? "no error" : expected);
    if (expected == "ok") CHECK_CODES(x, 0, 0, 16384, 16384);
    if (body.find("# here") != std::string::npos) CHECK_CONTAINS(error, "# here");
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(lang_predicates)

BOOST_AUTO_TEST_CASE(a_jump_that_skips_code_is_refused) { check_cases("test/lang/jumps.txt"); }

BOOST_AUTO_TEST_CASE(a_loop_carries_no_outer_state) { check_cases("test/lang/outer_state.txt"); }

BOOST_AUTO_TEST_CASE(nor_does_one_in_cpp) {
  const sf::Buffer x = test::codes({1, 2, 3});
  const auto launch = [&](bool reads_first) {
    sf::jit("f", {}, [=](const sf::Pointer& p) {
      sf::Value last = sf::sf16(0);
      sf::fori_loop(0, 3, [&](const sf::Value& t) {
        last = reads_first ? last + p[t] : p[t] + p[t];
        p[t] = last;
      });
    }).launch({}, x);
  };
  CHECK_FAILS(launch(true), "reads a variable from outside and replaces it");
  launch(false);
  CHECK_CODES(x, 2, 4, 6);
  const auto moves = [](sf::Pointer p) {
    sf::fori_loop(0, 3, [&](const sf::Value&) { (p += 1)[0] = 0; });
  };
  CHECK_FAILS(sf::jit("f", {}, moves).launch({}, x), "Carry it instead");
}

BOOST_AUTO_TEST_CASE(a_traced_value_is_no_key) {
  for (const char* test : {"p in {0: 1}", "p in [0, 1]", "{0: 1}.get(p)"})
    CHECK_FAILS(test::kernel("p", test).launch({}, 0), "lockstep rule");
}

BOOST_AUTO_TEST_CASE(in_cpp_a_predicate_over_nothing_warns) {
  const test::Warnings warnings;
  const auto launch = [](bool stores) {
    sf::jit("f", {}, [=](const sf::Pointer& x) {
      const sf::Predicate guard(sf::program_id(0) < 1);
      if (stores) x[0] = 0.5;
    }).launch({}, test::zeros(1));
  };
  launch(true);
  BOOST_TEST(warnings.messages.empty());
  launch(false);
  BOOST_REQUIRE(warnings.messages.size() == 1);
  CHECK_CONTAINS(warnings.messages[0], "predicates_test.cpp:");
  CHECK_CONTAINS(warnings.messages[0], "nothing was traced under this predicate");
}

BOOST_AUTO_TEST_SUITE_END()
