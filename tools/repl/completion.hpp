#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/repl/session.hpp"

namespace sfjit::repl {

struct Completions {
  std::string word;  // the end of the line, with which every candidate starts
  std::vector<std::string> candidates;
};

/// Of the command, name, attribute or file at the end of `line`. Nothing is evaluated.
Completions complete(Session& session, std::string_view line);

}  // namespace sfjit::repl
