#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sfjit/result.hpp"

namespace sfjit::cli {

/// The command line, as it was written.
struct Options {
  std::vector<std::string> words;  // FILE and each NAME=VALUE
  std::string kernel, grid, block, form, after;
  std::string name, target, folder, depfile;
  std::vector<std::string> saves, rates, errors, ranges;
  std::optional<std::int64_t> ram;
  sf::Backend backend = sf::Backend::jit;
  int threads = 0, repeat = 1;
  bool json = false, events = false;
};

}  // namespace sfjit::cli
