// A predicate masks ops and not control flow, so leaving its block must not skip code silently.
#include "test/support/harness.hpp"

namespace {

/// The statements start on line 4.
sf::Buffer run(const std::string& statements) {
  sf::Buffer x = test::zeros(4);
  test::kernel("x", "i = sf.arange(0, 4)\n" + statements).launch({}, x);
  return x;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(lang_predicates)

BOOST_AUTO_TEST_CASE(a_jump_that_skips_code_is_refused) {
  CHECK_FAILS(run("with sf.predicate(i > 1):\n return\nx[i] = 0.5"),
              "SFCompileError: test.sfk:5:6: this 'return' would skip code for every lane");
  CHECK_FAILS(run("with sf.predicate(i > 1): return None\nx[i] = 0.5"), "sf.predicate(~mask)");
  CHECK_FAILS(run("def g():\n with sf.predicate(i > 1): return\n x[i] = 0.5\ng()"), "'return'");
  CHECK_FAILS(run("for t in range(2):\n with sf.predicate(i > t): return"), "'return'");
  CHECK_FAILS(run("if True:\n with sf.predicate(i > 1): return\nx[i] = 0.5"), "'return'");
  CHECK_FAILS(run("for t in range(2):\n with sf.predicate(i > t): break"), "going & ~mask");
  CHECK_FAILS(run("while True:\n with sf.predicate(i > 1): break"), "'break'");
  CHECK_FAILS(run("for t in [0]:\n with sf.predicate(i > t): continue\n x[i] = 0.5"), "'continue'");
}

BOOST_AUTO_TEST_CASE(other_jumps_keep_their_meaning) {
  for (const char* statements : {
           "with sf.predicate(i > 1):\n x[i] = 0.5\n return",
           "with sf.predicate(i > 1):\n x[i] = 0.5\n if True: return\nx[i] = 0.25",
           ("def g():\n with sf.predicate(i > 1): return x[i] + 0.5\n x[i] = 0.25\n"
            "x[i] = sf.where(i > 1, g(), 0)"),
           "for t in range(2):\n with sf.predicate(i > 1):\n  x[i] += 0.25\n  continue",
           "with sf.predicate(i > 1):\n for t in range(9):\n  x[i] += 0.5\n  break",
           "def g():\n x[i] = 0.5\n return\nwith sf.predicate(i > 1): g()\nx[0] = 0",
       }) {
    BOOST_TEST_INFO_SCOPE(statements);
    CHECK_CODES(run(statements), 0, 0, 16384, 16384);
  }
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
