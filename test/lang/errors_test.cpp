#include "test/support/harness.hpp"

namespace {

/// The statements start on line 4.
void trace(const std::string& statements) {
  test::kernel("x, n", "i = sf.arange(0, 4)\n" + statements).trace({}, test::zeros(4), 4);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(lang_errors)

BOOST_AUTO_TEST_CASE(an_error_shows_its_place_line_and_caret) {
  BOOST_TEST(
      test::error_of([] { trace("x[i] = 'é' and x[i] + i"); }) ==
      "SFCompileError: test.sfk:4:20: '+' cannot take sf16[4] and int[4]; types never convert "
      "implicitly: use sf.to_code or sf.from_code\n"
      "        x[i] = 'é' and x[i] + i\n"
      "                       ^");
  CHECK_FAILS(trace("v = (1 +\n  2"), "test.sfk:4:9: '(' is never closed");
  CHECK_FAILS(trace("def g(v):\n  return v // 2\ng(x[i])"), "test.sfk:5:14:");
}

BOOST_AUTO_TEST_CASE(a_misspelt_name_gets_a_suggestion) {
  CHECK_FAILS(trace("sf.arnage(0, 4)"), "did you mean 'arange'?");
  CHECK_FAILS(trace("total = 1\ntotl"), "did you mean 'total'?");
  CHECK_FAILS(trace("where(i < 1, 1, 2)"), "did you mean 'sf.where'?");
  CHECK_FAILS(trace("sf.load(x, maks=True)"), "did you mean 'mask'?");
  CHECK_FAILS(test::kernel("B: sf.constexp", "pass"), "did you mean 'sf.constexpr'?");
}

BOOST_AUTO_TEST_CASE(host_control_flow_cannot_depend_on_lanes) {
  for (const char* statement :
       {"if i < 1: pass", "while n: pass", "(i < 1) and True", "not n", "1 if n else 2",
        "0 < i < 3", "range(n)", "max(n, 1)", "int(n)", "[1, 2][n]", "for k in i: pass",
        "assert n > 0", "sf.arange(0, n)"}) {
    CHECK_FAILS(trace(statement), "lockstep rule");
  }
}

BOOST_AUTO_TEST_CASE(types_and_shapes) {
  CHECK_FAILS(trace("i / 2"), "ints divide with '//'");
  CHECK_FAILS(trace("i < 2.5"), "the literal 2.5 stands where an int is needed");
  CHECK_FAILS(trace("x[i] + True"), "the literal True stands where an sf16 is needed");
  CHECK_FAILS(trace("x[i] = i"), "the value of a store must be sf16");
  CHECK_FAILS(trace("i + sf.arange(0, 5)"), "cannot broadcast the shape (4,) with (5,)");
  CHECK_FAILS(trace("i[0]"), "only ':' and None");
  CHECK_FAILS(trace("i.T"), ".T needs rank 2");
  CHECK_FAILS(trace("i.reshape(3, -1)"), "cannot reshape");
  CHECK_FAILS(trace("sf.sum(i, axis=1)"), "has no axis 1");
  CHECK_FAILS(trace("sf.thread_idx()"), "a block kernel has no threads");
  CHECK_FAILS(trace("sf.shared(4) + i"), "a shared tile is no pointer");
  CHECK_FAILS(trace("return i"), "test.sfk:4:5: a kernel returns nothing");
  CHECK_FAILS(trace("x[i] + 1"), "SFOverflowError: test.sfk:4:5: the literal 1 is outside");
}

BOOST_AUTO_TEST_CASE(loops) {
  CHECK_FAILS(trace("sf.fori_loop(0, n, lambda t, a: a + i, 0)"),
              "starts as int and the body returns int[4]");
  CHECK_FAILS(trace("sf.fori_loop(0, n, lambda t, p: p, x)"), "holds no pointers");
  CHECK_FAILS(trace("sf.fori_loop(0, n, lambda t, c: sf.shared(1), ())"), "inside a loop's body");
  CHECK_FAILS(trace("seen = []\nsf.fori_loop(0, n, lambda t, c: seen.append(t), ())\nx[seen[0]]"),
              "cannot be used outside it");
  CHECK_FAILS(trace("with sf.predicate(i < 2):\n  sf.fori_loop(0, n + 1, lambda t, c: c, ())"),
              "compute it before the 'with'");
}

BOOST_AUTO_TEST_SUITE_END()
