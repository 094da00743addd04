#include <unistd.h>

#include <CLI/CLI.hpp>

#include "sfjit/errors.hpp"
#include "tools/repl/console.hpp"
#include "tools/repl/loops.hpp"

namespace {

int dispatch(int argc, char** argv) {
  using namespace sfjit::repl;
  std::string file;
  CLI::App app("Write a kernel, run it, and see why it saturated. Type :help inside.",
               "sfjit-repl");
  app.set_version_flag("--version", SFJIT_VERSION);
  app.add_option("FILE", file, "Run this without prompts, and stop at its first error")
      ->type_name("");
  app.footer(
      "Piped input runs without prompts too, and goes on after an error.\nAfter any error there, "
      "the exit status is 1.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!file.empty()) return run_file(file);
  return isatty(STDIN_FILENO) != 0 ? run_terminal() : run_pipe();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (const sf::Error& error) {
    sfjit::repl::complain(error.type(), error.what());
    return 1;
  } catch (const std::exception& error) {
    sfjit::repl::complain("sfjit-repl", error.what());
    return 2;
  }
}
