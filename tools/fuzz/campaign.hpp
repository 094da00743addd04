// One run of the fuzzer.
#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "tools/fuzz/trial.hpp"

namespace sfjit::fuzz {

struct Finding {
  std::uint64_t index;  // of the generated kernel
  Case reduced;         // with only its finding, unless the subject is kernels
};

struct Results {
  Coverage coverage;
  std::vector<Finding> findings;
  std::chrono::duration<double> elapsed{};
};

struct Campaign {
  Subject subject = Subject::kernels;
  std::uint64_t seed = 0;
  std::uint64_t count = UINT64_MAX;  // of kernels, over all the shards
  std::uint64_t shard = 0, shards = 1;
  int jobs = 1;
  sf::Backend backend = sf::Backend::jit;  // with interp, every launch is proved
  std::chrono::seconds patience{30};       // after which a trial counts as a hang
  const char* core = nullptr;              // one of tools::emulated_cores, to run firmware on
  Tamper tamper{};
  /// Called after each kernel. The run winds down once it gives false.
  std::function<bool(const Results&)> proceed = [](const Results&) { return true; };

  Results run() const;
};

}  // namespace sfjit::fuzz
