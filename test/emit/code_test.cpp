// What the emitters write, and what the code generator makes of it.
#include <regex>

#include "emit/emit.hpp"
#include "ir/text.hpp"
#include "passes/pipeline.hpp"
#include "test/support/harness.hpp"
#include "test/support/samples.hpp"

namespace {

sf::Trace axpy(std::int64_t block = 1024) {
  const sf::Buffer b;
  return sf::Module::from_file("examples/axpy.sfk").kernel().trace({}, 0.5, b, b, b, 1, block);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(emit_code)

BOOST_AUTO_TEST_CASE(the_arithmetic_is_packed_16_bit) {
  const std::string assembly = axpy().emit(sf::Form::assembly, {.target = "x86-64"});
  CHECK_CONTAINS(assembly, "pmulhuw");
  CHECK_CONTAINS(assembly, "paddsw");
  CHECK_CONTAINS(axpy().emit(sf::Form::llvm), " x i16>");
}

BOOST_AUTO_TEST_CASE(on_aarch64_it_is_packed_neon) {
  const auto has = [](const sf::Trace& trace, const char* instruction) {
    return std::regex_search(trace.emit(sf::Form::assembly, {.target = "aarch64"}),
                             std::regex(instruction));
  };
  BOOST_TEST(has(axpy(), R"(sqdmulh\sv\d+\.8h)"));
  BOOST_TEST(has(axpy(), R"(sqadd\sv\d+\.8h)"));
  const sf::Buffer b;
  const sf::Trace mixed = test::kernel("x, y, out",
                                       "i = sf.arange(0, 256)\n"
                                       "out[i] = sf.narrow(sf.to_code(x[i]) * sf.to_code(y[0]) + "
                                       "999 * sf.to_code(y[i + 1]), 15)")
                              .trace({}, b, b, b);
  BOOST_TEST(has(mixed, R"(smlal2\sv\d+\.4s, v\d+\.8h)"));
  BOOST_TEST(has(mixed, R"(sqxtn2\sv\d+\.8h)"));
}

BOOST_AUTO_TEST_CASE(the_code_generator_knows_which_branches_are_rare) {
  CHECK_CONTAINS(axpy().emit(sf::Form::llvm), "branch_weights");
}

BOOST_AUTO_TEST_CASE(the_c_does_not_grow_with_the_tile) {
  const std::string small = axpy(128).emit(sf::Form::c), large = axpy(16384).emit(sf::Form::c);
  BOOST_TEST(std::ranges::count(small, '\n') == std::ranges::count(large, '\n'));
}

BOOST_AUTO_TEST_CASE(users_text_never_reaches_the_c) {
  const sf::Kernel kernel =
      sf::Module::from_source("@sf.jit\ndef secret(secret_x): secret_x[0] = 0.5", "secret*/.sfk")
          .kernel();
  for (const sf::Form form : {sf::Form::c, sf::Form::portable_c}) {
    const std::string source = kernel.trace({}, sf::Buffer()).emit(form);
    BOOST_TEST(source.find("secret") == std::string::npos);
    BOOST_TEST(source.find("static") == std::string::npos);
  }
}

BOOST_AUTO_TEST_CASE(scratch_is_reused) {
  const sf::Kernel kernel = test::kernel(
      "x, N: sf.constexpr", "i = sf.arange(0, 4096)\nfor _ in range(N): x[i] = x[4095 - i] * 0.5");
  const auto traced = [&](int steps) {
    return sfjit::ir::parse(kernel.trace({}, sf::Buffer(), steps).emit(sf::Form::ir), "ir");
  };
  BOOST_TEST(sfjit::passes::run_pipeline(traced(200), test::sse2)->scratch_bytes <
             2 * sfjit::passes::run_pipeline(traced(2), test::sse2)->scratch_bytes);
  BOOST_TEST(sfjit::emit::portable_c(traced(200)).scratch_bytes ==
             sfjit::emit::portable_c(traced(2)).scratch_bytes);
}

BOOST_AUTO_TEST_CASE(a_dots_scratch_is_in_proportion_to_its_tiles) {
  const auto scratch = [](int size, int dots, const sfjit::loops::Target& target) {
    const sf::Kernel kernel = test::kernel("x, y, out", fmt::format(R"(k = sf.arange(0, {0})
at = k[:, None] * {0} + k
for own in [t * t + sf.program_id(0) for t in range({1})]:
    total = sf.dot(sf.to_code(x[own * {0} * {0} + at]), sf.to_code(y[own + at]))
    out[own * {0} * {0} + at] = sf.narrow(total, 19))",
                                                                    size, dots));
    return sfjit::passes::run_pipeline(test::sample_ir(kernel), target)->scratch_bytes;
  };
  for (const sfjit::loops::Target& target : sfjit::loops::targets) {
    BOOST_TEST_INFO_SCOPE(target.name);
    BOOST_TEST(scratch(4, 1, target) <= 2048);
    for (const int size : {32, 100, 128})
      BOOST_TEST(scratch(size, 1, target) <= 2 * 3 * 2 * size * size);
    BOOST_TEST(2 * scratch(64, 4, target) < 3 * scratch(64, 1, target));
  }
}

BOOST_AUTO_TEST_CASE(explain_blames_only_the_factor_that_is_slow) {
  const auto explained = [](const std::string& column) {
    const sf::Kernel kernel = test::kernel("x, y, out, n", fmt::format(R"(k = sf.arange(0, 32)
a = sf.to_code(x[k[:, None] * n + k])
b = sf.to_code(y[k[:, None] * n + {}])
out[k[:, None] * n + k] = sf.narrow(sf.dot(a, b), 19))",
                                                                       column));
    return kernel.explain({}, test::sample_arguments(kernel));
  };
  BOOST_TEST(explained("k").find("Advice") == std::string::npos);
  const std::string slow = explained("sf.where(k < n, k * k, 0)");
  CHECK_CONTAINS(slow, "load from x: contiguous");
  BOOST_TEST(slow.find("a gather") > slow.find("load from y"));
  CHECK_CONTAINS(slow, "Advice, for \"a gather\"");
}

BOOST_AUTO_TEST_CASE(explain_names_each_path_and_advises_on_the_slow_ones) {
  const sf::Buffer x = test::zeros(4096);
  const auto explained = [&](const std::string& offset) {
    return test::kernel("x, y", fmt::format("i = sf.arange(0, 64)\ny[i] = x[{}]", offset))
        .explain({}, x, x);
  };
  CHECK_CONTAINS(explained("2 * i"),
                 "y[i] = x[2 * i]\n     |     load from x: a short stride, by shuffles\n"
                 "     |     store to y: contiguous");
  BOOST_TEST(explained("2 * i").find("Advice") == std::string::npos);
  CHECK_CONTAINS(explained("i * i"), "load from x: a gather\n");
  CHECK_CONTAINS(explained("i * i"), "Advice, for \"a gather\": an offset that steps by a small");
  CHECK_CONTAINS(explained("i"), "not parallel: it has one program");
}

BOOST_AUTO_TEST_SUITE_END()
