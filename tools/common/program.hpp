// The frame of a program's `main`.
#pragma once

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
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
/// Output that was lost gives 2, whatever else happened.
template <class Body>
int run_program(const char* name, int on_error, Body body) {
  int status = on_error;
  try {
    status = body();
  } catch (const std::exception& error) {
    if (std::ferror(stdout) == 0) std::fprintf(stderr, "%s: %s\n", name, error.what());
  }
  const bool has_cause = std::fflush(stdout) != 0;
  if (std::ferror(stdout) == 0) return status;
  std::fprintf(stderr, "%s: cannot write standard output%s%s\n", name, has_cause ? ": " : "",
               has_cause ? std::strerror(errno) : "");
  return 2;
}

}  // namespace sfjit::tools
