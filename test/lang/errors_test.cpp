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
      "implicitly: use sf.to_code, sf.from_code or sf.narrow\n"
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
  CHECK_FAILS(trace("sf.fori_loop(0, n, lambda t, p: t, x)"), "keeps its kind and buffer");
  CHECK_FAILS(trace("sf.fori_loop(0, n, lambda t, c: sf.shared(1), ())"), "inside a loop's body");
  CHECK_FAILS(trace("seen = []\nsf.fori_loop(0, n, lambda t, c: seen.append(t), ())\nx[seen[0]]"),
              "cannot be used outside it");
  CHECK_FAILS(trace("with sf.predicate(i < 2):\n  sf.fori_loop(0, n + 1, lambda t, c: c, ())"),
              "compute it before the 'with'");
}

BOOST_AUTO_TEST_CASE(a_habit_from_triton_gets_our_spelling) {
  for (const auto& [statement, advice] : std::vector<std::pair<const char*, const char*>>{
           {"tl.exp(x[i])", "sf.tabulate"},
           {"sf.exp(x[i])", "sf.tabulate"},
           {"x[i].to(sf.int64)", "sf.to_code"},
           {"tl.static_range(4)", "write range(...)"},
           {"sf.trans(i)", "write v.T"},
           {"sf.atomic_add(x, 0.5)", "p[k] += v"},
           {"sf.load(x + i, i < n, other=float('-inf'))", "sf16 has no infinity"},
           {"sf.zeros(4, dtype=sf.float32)", "dtype=sf.int64"},
           {"sf.sum(x[i], keep_dims=True)", "'keepdims'"},
           {"for k in range(0, n, 2): pass", "sf.fori_loop"},
           {"x[i] * 2", "sf.scale(v, 2)"},
           {"x[i] / 8", "sf.scale(v, 1 / 8)"},
           {"import triton.language as tl", "import sfjit as sf"}}) {
    CHECK_FAILS(trace(statement), advice);
  }
  BOOST_TEST(test::error_of([] { trace("x[i] / 8"); }).find("ignore") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(wide_arithmetic_refuses_wrong_types) {
  CHECK_FAILS(trace("sf.narrow(x[i], 1)"), "test.sfk:4:5: sf.narrow cannot take sf16");
  CHECK_FAILS(trace("sf.narrow(i, 64)"), "0..63");
  CHECK_FAILS(trace("sf.scale(i, 2)"), "test.sfk:4:5:");
  CHECK_FAILS(trace("sf.scale(x[i], n)"), "the factor of sf.scale must be a host number");
  CHECK_FAILS(trace("sf.scale(x[i], 65535.5)"), "below 65535.5");
  CHECK_FAILS(trace("sf.isqrt(x[i])"), "sf.isqrt cannot take sf16");
  CHECK_FAILS(trace("sf.dot(i[None, :], x[i][:, None])"), "sf.dot cannot take int");
  CHECK_FAILS(trace("sf.cumsum(i, axis=None)"), "sf.cumsum needs an axis");
  CHECK_FAILS(trace("sf.zeros(4, dtype=sf.int32)"), "every traced int has 64 bits");
  CHECK_FAILS(trace("sf.shared(4, dtype=sf.int16)[i] = x[i]"), "test.sfk:4:5:");
  CHECK_FAILS(trace("sf.shared(4097, dtype=sf.int64)"), "SFLaunchError");
}

BOOST_AUTO_TEST_CASE(a_bad_table_names_its_place) {
  CHECK_FAILS(trace("sf.table([])"), "test.sfk:4:5: a table holds 1 to 65536 values, not 0");
  CHECK_FAILS(trace("sf.table(range(65537))"), "values, not 65537");
  CHECK_FAILS(trace("sf.table([0, 'a'])"), "the item at index 1");
  CHECK_FAILS(trace("sf.table([0.5, 1.5])"), "SFOverflowError: test.sfk:4:5:");
  CHECK_FAILS(trace("sf.table([1])[0] = 1"), "a table cannot be stored to");
  CHECK_FAILS(trace("sf.table([1])[0, 0]"), "a table takes one index");
  CHECK_FAILS(trace("sf.tabulate(abs)(i)"), "a tabulated function takes sf16");
  CHECK_FAILS(
      trace("sf.tabulate(lambda v: 0.00001 / v)"),
      "test.sfk:4:5: sf.tabulate calls its function for every sf16 value, and this was for 0");
  CHECK_FAILS(trace("sf.tabulate(lambda v: None)"), "the function must give a host number");
  CHECK_FAILS(trace("sf.tabulate(lambda v: float('nan'))"),
              "SFInvalidError: test.sfk:4:5: the function's result nan, at");
  CHECK_FAILS(trace("sf.tabulate(lambda v: 2 * v)"), "SFOverflowError");
}

BOOST_AUTO_TEST_SUITE_END()
