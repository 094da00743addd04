// What `sfjit run` says, as JSON or as text.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "files/array_files.hpp"
#include "sfjit/sfjit.hpp"

namespace sfjit::cli {

struct Failure {
  std::string type, message;
  int line = 0;
  int exit_status = 1;

  /// Of the exception that is being handled.
  static Failure current();
};

struct Report {
  std::optional<std::string> kernel;
  std::optional<std::int64_t> calls;  // if it is a pipeline
  sf::Backend backend = sf::Backend::jit;
  std::optional<sf::LaunchInfo> launch;    // if one started
  std::optional<sf::LaunchResult> result;  // if it ran to its end
  std::optional<sf::Fault> fault;
  std::optional<Failure> failure;
  std::optional<std::string> events;
  std::vector<std::pair<std::string, files::Array>> written;
  /// Each --save that was written, and where, if that is not where it was asked for.
  struct Saved {
    std::string name, path;
    std::optional<std::string> instead_of;
  };
  std::vector<Saved> saved;
  bool is_failed_proof = false;
};

void print(const Failure& failure);
/// Returns the exit status.
int print(const Report& report, bool as_json);

}  // namespace sfjit::cli
