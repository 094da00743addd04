// The subcommands of `sfjit`. Each returns the exit status; all but the runs throw their errors.
#pragma once

#include "tools/cli/options.hpp"

namespace sfjit::cli {

int run(const Options& options);
int run_pipeline(const Options& options);
int emit(const Options& options);
int compile(const Options& options);
int check(const Options& options);
int explain(const Options& options);
int accuracy(Options options);
int prove(const Options& options);
int cache_info();
int cache_clear();

}  // namespace sfjit::cli
