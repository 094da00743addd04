// The --save options.
#pragma once

#include "tools/cli/job.hpp"

namespace sfjit::cli {

struct Save {
  std::string name, path;
  files::Array array;
};

/// Each of them, once it is known that it can be written.
std::vector<Save> checked_saves(const Options& options, const Values& values);

/// For what a launch that failed has left, which must not replace a good file: the path itself if
/// it is free, and else the first that is of NAME.failed.EXT, NAME.failed2.EXT, and so on.
std::string path_after_failure(const Save& save, std::span<const Save> all);

}  // namespace sfjit::cli
