// What `sfjit-fuzz` does. Each command prints its report and gives the exit status.
#pragma once

#include <string>
#include <vector>

#include "tools/fuzz/campaign.hpp"

namespace sfjit::fuzz {

struct Options {
  Campaign campaign;
  std::string time, shard;  // as they were written
  std::string folder = ".";
  std::vector<std::string> replays;
  bool json = false;
};

int fuzz(Options options);
int replay(const Options& options);

}  // namespace sfjit::fuzz
