// Each NAME.sfk in this folder is printed as the pass NAME leaves it, and LLVM's FileCheck holds
// that to the file's comments. Those marked CHECK are for AVX2.
#include <filesystem>

#include "files/text.hpp"
#include "passes/pipeline.hpp"
#include "test/support/harness.hpp"
#include "test/support/samples.hpp"

using namespace sfjit;

namespace {

std::filesystem::path file_for(std::string_view pass) {
  return std::filesystem::absolute(fmt::format("test/passes/{}.sfk", pass));
}

void check_printed(const std::filesystem::path& file, std::string_view pass) {
  const sf::Module module = sf::Module::from_file(file);
  const std::string source = read_file(file, 1 << 20);
  CHECK_CONTAINS(source, "# CHECK");
  std::vector<std::string> names = module.kernel_names();
  std::ranges::sort(names, {},
                    [&](const std::string& name) { return source.find("def " + name + "("); });
  for (const auto& [prefix, target] : {std::pair("CHECK", test::avx2),
                                       {"SSE2", test::sse2},
                                       {"AVX512", test::avx512},
                                       {"VNNI", test::vnni},
                                       {"NEON", test::neon},
                                       {"DSP", test::dsp},
                                       {"HELIUM", test::helium}}) {
    if (source.find(fmt::format("# {}", prefix)) == std::string::npos) continue;
    std::string text;
    for (const std::string& name : names)
      text += passes::loops_after(test::sample_ir(module.kernel(name)), target, pass);
    const test::Workspace workspace;
    workspace.write("printed", text);
    const tools::Finished checked =
        workspace.run(fmt::format("{} --dump-input never --check-prefix {} {} < printed",
                                  SFJIT_FILECHECK, prefix, tools::shell_word(file.string())));
    BOOST_TEST(checked.status == 0, checked.output);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(passes_printed)

BOOST_AUTO_TEST_CASE(each_pass_leaves_what_its_file_says) {
  check_printed(file_for("reroll"), "lower");
  for (const std::string_view pass : passes::pass_names()) check_printed(file_for(pass), pass);
}

BOOST_AUTO_TEST_CASE(each_of_their_kernels_agrees_with_the_interpreter) {
  for (const auto& file : std::filesystem::directory_iterator("test/passes")) {
    if (file.path().extension() != ".sfk") continue;
    const sf::Module module = sf::Module::from_file(file);
    for (const std::string& name : module.kernel_names()) {
      const sf::Kernel kernel = module.kernel(name);
      BOOST_TEST(kernel.check({.grid = 2}, test::sample_arguments(kernel)).value_or("") == "",
                 name);
    }
  }
}

BOOST_AUTO_TEST_CASE(an_unknown_pass_is_refused_with_the_names) {
  const sf::Trace trace = test::kernel("x", "x[0] = 0.5").trace({}, sf::Buffer());
  CHECK_FAILS(trace.loops_after("fuse"), "no pass named 'fuse'; they are lower, hoist_checks");
  BOOST_TEST(trace.loops_after("lay_out_scratch") == trace.emit(sf::Form::loops));
}

BOOST_AUTO_TEST_SUITE_END()
