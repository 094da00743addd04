#include <unistd.h>

#include <CLI/CLI.hpp>

#include "tools/common/program.hpp"
#include "tools/repl/loops.hpp"

namespace {

int dispatch(int argc, char** argv) {
  using namespace sfjit::repl;
  std::string file;
  CLI::App app("Write a kernel, run it, and see why it saturated. Type :help inside.",
               "sfjit-repl");
  app.add_option("FILE", file, "Run this without prompts, and stop at its first error")
      ->type_name("");
  app.footer(
      "Piped input runs without prompts too, and goes on after an error.\nAfter any error there, "
      "the exit status is 1.");
  if (const auto status = sfjit::tools::parse_options(app, argc, argv)) return *status;
  if (!file.empty()) return run_file(file);
  return isatty(STDIN_FILENO) != 0 ? run_terminal() : run_pipe();
}

}  // namespace

int main(int argc, char** argv) {
  return sfjit::tools::run_program("sfjit-repl", 2, [&] { return dispatch(argc, argv); });
}
