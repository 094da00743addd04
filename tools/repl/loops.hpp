// The three ways to run the REPL. Each gives the exit status.
#pragma once

#include <string>

namespace sfjit::repl {

int run_terminal();
/// Goes on after an error.
int run_pipe();
/// Stops at the first error.
int run_file(const std::string& path);

}  // namespace sfjit::repl
