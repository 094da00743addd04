#include "runtime/launch/executable.hpp"

#include <atomic>
#include <mutex>

#include "analysis/independence.hpp"
#include "interp/interpreter.hpp"
#include "runtime/launch/cores.hpp"
#include "runtime/launch/shares.hpp"
#include "runtime/launch/thread_pool.hpp"
#include "sfjit/policy.hpp"
#include "support/cancellation.hpp"
#include "support/counters.hpp"
#include "support/internals.hpp"
#include "support/per_thread.hpp"

namespace sfjit::runtime {

static_assert(sizeof(ir::RawArgument) == sizeof(sf_argument) &&
              offsetof(ir::RawArgument, value) == offsetof(sf_argument, value));

struct Executable::Totals {
  ir::Outcome outcome;
  std::uint64_t routes = 0;
  std::string warning{};  // for the caller's thread to give
};

/// Runs ranges of programs on one thread.
class Executable::Worker {
 public:
  Worker(const Executable& executable, const ir::Invocation& invocation) noexcept
      : executable_(executable), invocation_(invocation) {
    static constexpr sf::Cancellation never;
    const sf::Cancellation& cancellation =
        invocation.cancellation ? *invocation.cancellation : never;
    context_.arguments = reinterpret_cast<const sf_argument*>(invocation.arguments.data());
    context_.cancelled = reinterpret_cast<const volatile int*>(&sf::Internals::flag(cancellation));
    context_.tables = executable.tables_.data();
    std::ranges::copy(std::array{invocation.grid.x, invocation.grid.y, invocation.grid.z},
                      context_.grid);
  }

  /// Returns whether they all ran to their end.
  bool run(std::int64_t first, std::int64_t stop, Scratch& scratch) {
    builtins::ProgramRange programs{invocation_.grid.x, invocation_.grid.y, first, stop};
    for (;; warning_ = executable_.compile_slow_path(invocation_.cancellation)) {
      const Compiled &speculative = executable_.speculative_, *checked = executable_.checked_.get();
      context_.scratch = scratch.reserve(
          std::max(speculative.scratch_bytes, checked ? checked->scratch_bytes : 0));
      status_ = builtins::run_programs({speculative.entry(), checked ? checked->entry() : nullptr},
                                       context_, programs);
      if (status_ != SF_SLOW_PATH) return status_ == SF_DONE;
    }
  }

  void add_to(Totals& totals) noexcept {
    const sf_context& cx = context_;
    ir::Outcome& outcome = totals.outcome;
    accumulate(outcome.counters, builtins::counters_of<sf::Counters>(cx));
    totals.routes |= cx.routes;
    if (!warning_.empty()) totals.warning = std::move(warning_);
    outcome.cancelled = outcome.cancelled || status_ == SF_CANCELLED;
    if (status_ == SF_FAULT) {
      outcome.trap = {static_cast<ir::ValueId>(cx.fault_op),
                      {cx.program[0], cx.program[1], cx.program[2]},
                      cx.fault_offset};
    }
  }

 private:
  alignas(64) sf_context context_{};
  const Executable& executable_;
  const ir::Invocation& invocation_;
  int status_ = SF_DONE;
  std::string warning_;
};

Executable::Executable(Recipe recipe, const sf::Cancellation* cancellation)
    : recipe_(std::move(recipe)), work_(*recipe_.kernel) {
  if (recipe_.backend == sf::Backend::interp) return;
  for (const auto& table : recipe_.kernel->tables) tables_.push_back(table->data());
  speculative_ = compile(recipe_, cancellation);
  if (!speculative_.warning.empty()) sf::warn(speculative_.warning);
}

std::string Executable::compile_slow_path(const sf::Cancellation* cancellation) const {
  Recipe recipe = recipe_;
  recipe.version = loops::Version::checked;
  const Compiled compiled = compile(recipe, cancellation);
  checked_.set(std::make_unique<const Compiled>(compiled));
  return compiled.warning;
}

Schedule Executable::schedule(const ir::Invocation& invocation, const Threading& threading) const {
  constexpr const char *too_small = "it is too small to gain from threads",
                       *alone = "it has one thread";
  const std::int64_t programs = invocation.programs();
  if (!speculative_.code) return {1, "the interpreter runs in order"};
  if (programs == 1) return {1, "it has one program"};
  if (threading.most == 1) return {1, alone};
  if (work_.at_most(invocation) < threading.least_work) return {1, too_small};
  const int most = thread_count(threading.most);
  if (most == 1) return {1, alone};
  if (!threading.is_proved || !*threading.is_proved) {
    analysis::Independence proof = analysis::prove_independence(*recipe_.kernel, invocation);
    if (!proof.obstacle.empty()) return {1, "", std::move(proof.obstacle)};
    if (proof.work < threading.least_work) return {1, too_small};
    if (threading.is_proved) *threading.is_proved = true;
  }
  return {static_cast<int>(std::min<std::int64_t>(most, programs))};
}

ir::Outcome Executable::run(const ir::Invocation& invocation, const Threading& threading,
                            std::uint64_t* routes) const {
  if (heeds_long_work(invocation.cancellation) &&
      (!speculative_.code || work_.at_most(invocation) >= threading.least_work))
    announce_long_work(invocation.cancellation);
  if (!speculative_.code) return interp::run(*recipe_.kernel, invocation);
  const int threads = schedule(invocation, threading).threads;
  const Totals totals = threads > 1 ? run_in_parallel(invocation, threads)
                                    : run_in_order(invocation, per_thread<Scratch>());
  if (routes) *routes |= totals.routes;
  if (!totals.warning.empty()) sf::warn(totals.warning);
  return totals.outcome;
}

void check_can_prepare(sf::Backend backend) {
  if (backend == sf::Backend::interp)
    refuse("the interpreter allocates as it runs, so it cannot be prepared; use 'jit'");
}

void Executable::prepare(const sf::Cancellation* cancellation, Scratch& scratch) const {
  if (speculative_.has_guards && !checked_.get()) {
    if (const std::string warning = compile_slow_path(cancellation); !warning.empty())
      sf::warn(warning);
  }
  scratch.reserve(speculative_.scratch_bytes);
  if (const Compiled* checked = checked_.get()) scratch.reserve(checked->scratch_bytes);
  scratch.touch();
}

ir::Outcome Executable::run_prepared(const ir::Invocation& invocation, Scratch& scratch) const {
  return run_in_order(invocation, scratch).outcome;
}

Executable::Totals Executable::run_in_order(const ir::Invocation& invocation,
                                            Scratch& scratch) const {
  Totals totals;
  Worker worker(*this, invocation);
  worker.run(0, invocation.programs(), scratch);
  worker.add_to(totals);
  return totals;
}

Executable::Totals Executable::run_in_parallel(const ir::Invocation& invocation,
                                               int threads) const {
  Shares shares(invocation.programs(), threads);
  std::mutex mutex;
  Totals totals;
  std::exception_ptr failure;
  const int helpers = run_on_threads(threads - 1, [&](int seat) {
    Worker worker(*this, invocation);
    std::exception_ptr own;
    try {
      shares.take(seat, [&](std::int64_t first, std::int64_t stop) {
        return worker.run(first, stop, per_thread<Scratch>());
      });
    } catch (...) {
      own = std::current_exception();
    }
    const std::scoped_lock lock(mutex);
    worker.add_to(totals);
    if (own) failure = own;
  });
  if (failure) std::rethrow_exception(failure);
  totals.outcome.threads = 1 + helpers;
  return totals;
}

}  // namespace sfjit::runtime
