// The frame of a program's `main`.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdio>
#include <optional>

namespace sfjit::tools {

/// The exit status, if the command line was wrong or only asked for help.
inline std::optional<int> parse_options(CLI::App& app, int argc, char** argv) {
  app.set_version_flag("--version", SFJIT_VERSION);
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
}

/// Runs `body`. An exception that escapes it is printed, and gives the exit status `on_error`.
template <class Body>
int run_program(const char* name, int on_error, Body body) {
  try {
    return body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return on_error;
  }
}

}  // namespace sfjit::tools
