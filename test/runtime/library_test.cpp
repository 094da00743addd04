// Ahead-of-time libraries for this processor. test/python/test_libraries.py has the other targets.
#include <cfenv>

#include "interp/interpreter.hpp"
#include "support/internals.hpp"
#include "test/support/float_control.hpp"
#include "test/support/harness.hpp"
#include "tools/common/linked_library.hpp"
#include "tools/fuzz/generator.hpp"
#include "tools/fuzz/guarded_memory.hpp"

using namespace sfjit;
using tools::LinkedLibrary;

namespace {

using Arguments = std::vector<tools::CArgument>;

sf::Trace doubling() {
  return test::kernel("x, out", "out[0] = x[0] + x[0]").trace({}, sf::Buffer(), sf::Buffer());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(runtime_library)

BOOST_AUTO_TEST_CASE(fuzzed_kernels_agree_with_the_interpreter) {
  int faults = 0, ends = 0;
  for (int index = 0; index < 40; ++index) {
    const fuzz::Case tested = fuzz::generate(7, index);
    auto trace = sf::Internals::make<sf::Trace>();
    sf::Internals::ir(trace) = std::make_shared<const ir::Kernel>(tested.kernel);
    const LinkedLibrary library(trace);
    for (const fuzz::Launch& launch : tested.launches) {
      const fuzz::GuardedMemory oracle(launch), memory(launch);
      const ir::Outcome outcome = interp::run(tested.kernel, {launch.grid, oracle.arguments()});
      const LinkedLibrary::Result expected =
          outcome.trap ? LinkedLibrary::Result(to_fault(tested.kernel, *outcome.trap))
                       : outcome.counters;
      Arguments arguments;
      for (const auto& [data, value] : memory.arguments()) arguments.push_back({data, value});
      BOOST_TEST((library.call(launch.grid, arguments) == expected), "kernel " << index);
      BOOST_TEST((memory == oracle), "kernel " << index);
      ++(outcome.trap ? faults : ends);
    }
  }
  BOOST_TEST((faults > 20 && ends > 200));
}

BOOST_AUTO_TEST_CASE(a_wrong_argument_is_named_and_nothing_runs) {
  const LinkedLibrary library(
      test::kernel("x, sums", "sums[0] = 1").trace({}, sf::Buffer(), test::ints({0})));
  std::array<std::int64_t, 3> memory{};
  auto* const bytes = reinterpret_cast<char*>(memory.data());
  const auto problem = [&](const sf::Dim3& grid, const Arguments& arguments) {
    return std::get<std::string>(library.call(grid, arguments));
  };
  const Arguments right{{bytes, 4}, {bytes + 8, 1}};
  for (const sf::Dim3& grid : {sf::Dim3(0), {1, -1}, {1, 1, 65536}})
    BOOST_TEST(problem(grid, right) == "grid has an axis outside 1..65535");
  BOOST_TEST(problem(1, {{nullptr, 1}, right[1]}) == "x is a null pointer");
  BOOST_TEST(problem(1, {{bytes + 1, 1}, right[1]}) == "x is not aligned to its elements");
  BOOST_TEST(problem(1, {right[0], {bytes + 12, 1}}) == "sums is not aligned to its elements");
  BOOST_TEST(problem(1, {{bytes, 5}, right[1]}) ==
             "sums overlaps an earlier buffer of another type");
  for (const std::int64_t size : {sf::max_buffer_size + 1, std::int64_t{-1}, INT64_MIN})
    BOOST_TEST(problem(1, {right[0], {bytes + 8, size}}) ==
               "sums is over the limit of 2^28 elements");
  BOOST_TEST(memory[1] == 0);
  BOOST_TEST(std::get<sf::Counters>(library.call(3, Arguments{{nullptr, 0}, right[1]})).programs ==
             3);
  BOOST_TEST(memory[1] == 1);
}

BOOST_AUTO_TEST_CASE(a_scalar_of_minus_32768_reads_as_the_least_code) {
  const LinkedLibrary library(test::kernel("a, out", "out[0] = -a").trace({}, 0.5, sf::Buffer()));
  std::int16_t out = 0;
  library.call(1, Arguments{{nullptr, INT16_MIN}, {&out, 1}});
  BOOST_TEST(out == sf::max_code);
}

BOOST_AUTO_TEST_CASE(the_hosts_float_mode_changes_nothing_and_is_kept) {
  const test::Lenient lenient;
  const sf::Kernel kernel = test::kernel(
      "out", "i = sf.arange(0, 8192)\nv = sf.from_code(4 * i)\nout[i] = v / sf.sqrt(v + 0.001)");
  const sf::Buffer expected = test::zeros(8192), out = test::zeros(8192);
  kernel.launch({}, expected);
  const LinkedLibrary library(kernel.trace({}, out));
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_DOWNWARD);
  feenableexcept(FE_ALL_EXCEPT);
  const unsigned before = test::float_control();
  library.call(1, Arguments{{out.address(), out.size()}});
  const unsigned after = test::float_control();
  std::fesetenv(FE_DFL_ENV);
  BOOST_TEST(out.codes() == expected.codes());
  BOOST_TEST(after == before);
}

BOOST_AUTO_TEST_CASE(a_name_must_suit_c_and_cpp) {
  const sf::Trace trace = doubling();
  for (const char* name : {"9lives", "a-b", "a b", "../up", "x;", "é", "int", "class", "restrict"})
    CHECK_FAILS(trace.compile({name}), "is no C identifier");
  for (const char* name : {"main", "memcpy", "int16_t", "__f", "_F", "sfjit", "sfjit_f", "sf_trap"})
    CHECK_FAILS(trace.compile({name}), "is reserved");
  CHECK_FAILS(trace.compile({}), "a library needs a name");
  CHECK_FAILS(trace.compile({"f", "arm"}), "no target 'arm'; they are x86-64, x86-64-v2,");
  CHECK_FAILS(trace.emit(sf::Form::c, {"f"}), "only portable C takes a name");
  CHECK_FAILS(trace.emit(sf::Form::portable_c, {"f()"}), "is no C identifier");
  // The generated C has these names too.
  for (const char* name : {"scratch", "v1", "cx", "sf_entry", "sf_types", "_f", "matmul_t"})
    CHECK_CONTAINS(trace.compile({name}).header, fmt::format("sfjit_aot_status {}(", name));
}

BOOST_AUTO_TEST_CASE(the_header_takes_any_parameters_names) {
  const sf::Kernel kernel =
      sf::jit("k*/", {"int", "x", "x_size", "scratch", "no name*/", "I", "B", "é"},
              [](const sf::Pointer& out, const sf::Pointer& x, const sf::Value&, const sf::Value&,
                 const sf::Value&, const sf::Value&, int, int) { out[0] = x[0]; });
  const sf::Library library =
      kernel.trace({}, sf::Buffer(), sf::Buffer(), 1, 0.5, 1, 1, -3, 4).compile({"f"});
  for (const char* part : {"int16_t* int_, size_t int__size,", "const int16_t* x, size_t x_size_,",
                           "int64_t x_size,", "int16_t scratch_,", "int64_t arg4,", "int64_t I_,",
                           "#define f_B (-3)\n", "#define f_constexpr2 4\n"})
    CHECK_CONTAINS(library.header, part);
  BOOST_TEST(library.header.find("k*/") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_failed_save_leaves_the_old_files) {
  const test::Workspace workspace;
  const sf::Library library = doubling().compile({"f"});
  workspace.write("f.h", "old");
  std::filesystem::create_directory(workspace.folder / "libf.a");
  BOOST_CHECK_THROW(library.save(workspace.folder.path()), std::system_error);
  BOOST_TEST(workspace.run("ls -A; cat f.h").output == "f.h\nlibf.a\nold");
  library.save(workspace.folder / "new/folder");
  BOOST_TEST((workspace.read("new/folder/libf.a") == library.archive));
}

BOOST_AUTO_TEST_CASE(compiling_can_be_cancelled) {
  sf::Cancellation cancellation;
  cancellation.request();
  CHECK_FAILS(doubling().compile({"f", "aarch64", &cancellation}), "SFCancelledError");
}

BOOST_AUTO_TEST_SUITE_END()
