#pragma once

#include <optional>

#include "sfjit/sfjit.hpp"
#include "tools/cli/options.hpp"
#include "tools/cli/values.hpp"

namespace sfjit::cli {

// What the command line says.
sf::Policy policy_of(const Options& options);
std::string file_of(const Options& options);
std::vector<std::string> assignments_of(const Options& options);

/// A kernel and a launch of it, loaded as the command line says. The calling thread has the
/// command line's policy for as long as the job lives.
struct Job {
  explicit Job(const Options& options);

  sf::PolicyScope policy;
  sf::Launch how;
  std::string file;
  sf::Kernel kernel;
  Values values;
};

}  // namespace sfjit::cli
