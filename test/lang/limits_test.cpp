// A mistake gets a clear refusal, and does not take the machine's time or memory.
#include "test/support/harness.hpp"

namespace {

struct Capped : test::Workspace {
  /// Under a 3 GiB cap on address space, which sanitizers cannot live with.
  std::string refusal(const std::string& body, const std::string& buffer = "zeros:16384") const {
    write("k.sfk", "from fractions import Fraction\n@sf.jit\ndef f(x):\n " + body + "\n");
    const auto [status, output] =
        run(fmt::format("{} sfjit run k.sfk --grid 1 x={}",
                        test::is_sanitized ? "" : "ulimit -v 3145728;", buffer));
    BOOST_TEST((status == 1 || status == 2), "the exit status is " << status);
    BOOST_TEST(output.size() < 1000);
    return output;
  }
};

std::string repeated(std::string_view part, int times) {
  std::string text;
  for (; times > 0; --times) text += part;
  return text;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(lang_limits, Capped)

BOOST_AUTO_TEST_CASE(evaluation) {
  CHECK_CONTAINS(refusal("while True: pass"), "over the limit of 20000000 steps");
  CHECK_CONTAINS(refusal("a = []\n while True: a = [a]"), "steps");
  CHECK_CONTAINS(refusal("a = []\n while True: a.append([0] * 1000000)"), "steps");
  CHECK_CONTAINS(refusal("def g(): g()\n g()"), "calls nest deeper than the limit of 200");
  CHECK_CONTAINS(refusal("[0] * 10**12"), "1000000000000 items are over the limit");
  CHECK_CONTAINS(refusal("s = 'a'\n while True: s += s"), "items are over the limit");
  CHECK_CONTAINS(refusal("Fraction(1, 3) ** 10**12"), "over the limit of 8192 bits");
  CHECK_CONTAINS(refusal("a = []\n a.append(a)\n print(a)"), "holds itself");
}

BOOST_AUTO_TEST_CASE(source) {
  CHECK_CONTAINS(refusal(repeated("(", 100'000)), "brackets nest deeper than the limit of 100");
  CHECK_CONTAINS(refusal(repeated("-", 100'000) + "x"), "nests deeper than the limit");
  CHECK_CONTAINS(refusal("x" + repeated(".T", 100'000)), "nests deeper than the limit");
  CHECK_CONTAINS(refusal("pass" + repeated(" ", 5 << 20)), "over the limit of 4 MiB");
  CHECK_CONTAINS(refusal("assert " + repeated("1 + ", 50'000) + "1 == 0"), "the assertion failed");
}

BOOST_AUTO_TEST_CASE(kernels) {
  CHECK_CONTAINS(refusal("v = x[0]\n for _ in range(10**9): v = -v"),
                 "over the limit of 100000 ops");
  CHECK_CONTAINS(refusal("i = sf.arange(0, 16384)\n x[i] = sum([x[i] for _ in range(3000)])"),
                 "256 MiB of scratch memory");
}

BOOST_AUTO_TEST_CASE(buffers) {
  const std::string header =
      "{'descr': '<i2', 'fortran_order': False, 'shape': (500000000000,), }\n";
  write("huge.npy",
        std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header);
  CHECK_CONTAINS(refusal("pass", "huge.npy"), "needs 1000000000000 bytes of data, and there are 0");
  CHECK_CONTAINS(refusal("pass", "random:1000000000000"), "over the limit of 2^28");
}

BOOST_AUTO_TEST_CASE(many_literals_that_underflow_are_one_warning_for_their_line) {
  const test::Warnings warnings;
  test::kernel("", "for k in range(1, 90000): sf.sf16(k * 1e-12)").trace({});
  BOOST_TEST(warnings.messages.size() == 1);
}

BOOST_AUTO_TEST_SUITE_END()
