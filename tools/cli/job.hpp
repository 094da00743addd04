#pragma once

#include <optional>

#include "sfjit/sfjit.hpp"
#include "tools/cli/options.hpp"
#include "tools/cli/values.hpp"

namespace sfjit::cli {

struct Save {
  std::string name, path;
  tools::Array array;
};

/// A kernel and a launch of it, loaded as the command line says. The calling thread has the
/// command line's policy for as long as the job lives.
struct Job {
  explicit Job(const Options& options);

  /// Each --save, once it is known that it can be written.
  std::vector<Save> checked_saves(const Options& options) const;

  sf::PolicyScope policy;
  sf::Launch how;
  std::string file;
  sf::Kernel kernel;
  Values values;
};

}  // namespace sfjit::cli
