// A traced kernel, ready to run on one backend.
#pragma once

#include <atomic>
#include <string>

#include "analysis/work.hpp"
#include "ir/execution.hpp"
#include "runtime/launch/compilation.hpp"
#include "runtime/launch/scratch.hpp"
#include "support/write_once.hpp"

namespace sfjit::runtime {

struct Threading {
  int most = 0;  // 0 for one for each core
  /// Below this many lane ops and macs, waking another thread costs more than it gains.
  double least_work = 4e6;
  /// For a launch that is always the same: it is set once that has been proved fit for threads.
  std::atomic<bool>* is_proved = nullptr;
};

struct Schedule {
  int threads = 1;
  const char* reason = "";  // why there is only one, unless `obstacle` says
  std::string obstacle{};
};

/// Refuses a backend that cannot keep the promises of a prepared run.
void check_can_prepare(sf::Backend backend);

class Executable {
 public:
  explicit Executable(Recipe recipe, const sf::Cancellation* cancellation = nullptr);

  sf::CacheOutcome cache_outcome() const { return speculative_.outcome; }
  double most_work(const ir::Invocation& invocation) const { return work_.at_most(invocation); }
  Schedule schedule(const ir::Invocation& invocation, const Threading& threading) const;
  /// Adds the bits of the helpers' routes to `routes`, if it is given.
  ir::Outcome run(const ir::Invocation& invocation, const Threading& threading = {},
                  std::uint64_t* routes = nullptr) const;

  /// Compiles all that a run could need, and grows the scratch until it is enough for any.
  void prepare(const sf::Cancellation* cancellation, Scratch& scratch) const;
  /// With that scratch, on the calling thread, and with no allocation, lock or system call.
  ir::Outcome run_prepared(const ir::Invocation& invocation, Scratch& scratch) const;

 private:
  struct Totals;
  class Worker;

  /// Gives the disk cache's warning, if there is one.
  std::string compile_slow_path(const sf::Cancellation* cancellation) const;
  Totals run_in_order(const ir::Invocation& invocation, Scratch& scratch) const;
  Totals run_in_parallel(const ir::Invocation& invocation, int threads) const;

  Recipe recipe_;
  analysis::WorkEstimate work_;
  std::vector<const void*> tables_;      // the data of the kernel's
  Compiled speculative_{};               // without code for the interpreter
  mutable WriteOnce<Compiled> checked_;  // compiled when a program first fails its guard
};

}  // namespace sfjit::runtime
