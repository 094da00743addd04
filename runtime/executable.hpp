// A traced kernel, ready to run on one backend.
#pragma once

#include <memory>
#include <string>

#include "emit/emit.hpp"
#include "ir/execution.hpp"
#include "jit/jit.hpp"

namespace sfjit::runtime {

/// The C of a backend that has any.
emit::Emitted emit_c(const ir::Kernel& kernel, sf::Backend backend);

jit::Unit unit_of(const emit::Emitted& emitted, std::string_view header);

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
  /// `kernel` must outlive it.
  Executable(const ir::Kernel& kernel, sf::Backend backend);
  /// From C and a header that may differ from the library's own.
  Executable(const ir::Kernel& kernel, const emit::Emitted& emitted, std::string_view header);

  sf::CacheOutcome cache_outcome() const { return cache_outcome_; }
  Schedule schedule(const ir::Invocation& invocation, const Threading& threading) const;
  /// Adds the bits of the helpers' routes to `routes`, if it is given.
  ir::Outcome run(const ir::Invocation& invocation, const Threading& threading = {},
                  std::uint64_t* routes = nullptr) const;

 private:
  class Worker;

  void load(const emit::Emitted& emitted, std::string_view header);
  ir::Outcome run_in_parallel(const ir::Invocation& invocation, int threads,
                              std::uint64_t& routes) const;

  const ir::Kernel& kernel_;
  std::shared_ptr<const jit::Code> code_;  // null for the interpreter
  sf::CacheOutcome cache_outcome_ = sf::CacheOutcome::none;
  std::int64_t scratch_bytes_ = 0;
  double work_per_program_ = 0;  // infinite if there are loops
};

}  // namespace sfjit::runtime
