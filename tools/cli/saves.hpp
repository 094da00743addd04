// The --save options.
#pragma once

#include "tools/cli/job.hpp"
#include "tools/cli/report.hpp"

namespace sfjit::cli {

struct Save {
  std::string name, path;
  files::Array array;
};

/// Gives what is saved under a name into a path, if there is such a buffer.
using Saved =
    std::function<std::optional<files::Array>(const std::string& name, const std::string& path)>;

/// Each of them, once it is known that it can be written. `kind` says what a name must be.
std::vector<Save> checked_saves(const Options& options, std::string_view kind, const Saved& saved);
std::vector<Save> checked_saves(const Options& options, const Values& values);

/// What a launch that failed has left must not replace a good file. It goes to the path itself if
/// that is free, and else to the first that is of NAME.failed.EXT, NAME.failed2.EXT, and so on.
void save_all(std::span<const Save> saves, Report& report);

}  // namespace sfjit::cli
