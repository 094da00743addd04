// A traced kernel, ready to run on one backend.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "analysis/work.hpp"
#include "ir/execution.hpp"
#include "runtime/launch/compilation.hpp"

namespace sfjit::runtime {

struct Threading {
  int most = 0;  // 0 for one for each core
  /// Below this many lane ops and macs, waking another thread costs more than it gains.
  double least_work = 4e6;
};

struct Schedule {
  int threads = 1;
  const char* reason = "";  // why there is only one, unless `obstacle` says
  std::string obstacle{};
};

class Executable {
 public:
  /// `kernel` must outlive it. The observer sees the JIT's passes.
  Executable(const ir::Kernel& kernel, sf::Backend backend, passes::Observer observer = {});

  sf::CacheOutcome cache_outcome() const { return compiled_.outcome; }
  Schedule schedule(const ir::Invocation& invocation, const Threading& threading) const;
  /// Adds the bits of the helpers' routes to `routes`, if it is given.
  ir::Outcome run(const ir::Invocation& invocation, const Threading& threading = {},
                  std::uint64_t* routes = nullptr) const;

 private:
  class Worker;
  struct SlowPath {
    std::mutex mutex;
    Compiled compiled;
  };

  /// The careful version, which is compiled when a program first fails its guard.
  const Compiled& slow_path() const;
  ir::Outcome run_in_parallel(const ir::Invocation& invocation, int threads,
                              std::uint64_t& routes) const;

  const ir::Kernel& kernel_;
  passes::Observer observer_;
  analysis::WorkEstimate work_;
  Compiled compiled_;  // without code for the interpreter
  std::unique_ptr<SlowPath> slow_path_ = std::make_unique<SlowPath>();
};

}  // namespace sfjit::runtime
