#include "runtime/launch/executable.hpp"

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <numeric>

#include "analysis/independence.hpp"
#include "interp/interpreter.hpp"
#include "runtime/builtins/abi.hpp"
#include "runtime/builtins/routes.hpp"
#include "runtime/launch/thread_pool.hpp"
#include "support/counters.hpp"
#include "support/fork_gate.hpp"
#include "support/internals.hpp"

namespace sfjit::runtime {
namespace {

static_assert(sizeof(ir::RawArgument) == sizeof(sf_argument) &&
              offsetof(ir::RawArgument, value) == offsetof(sf_argument, value));

/// The calling thread's block, which only grows, so that a warm launch allocates nothing.
char* thread_scratch(std::size_t bytes) {
  // Loops read whole vectors past a tile's end.
  constexpr std::size_t alignment = 64, margin = 4096;
  thread_local std::unique_ptr<void, void (*)(void*)> block(nullptr, std::free);
  thread_local std::size_t size = 0;
  if (bytes + margin > size) {
    block.reset(std::calloc(bytes + margin + alignment, 1));
    size = block ? bytes + margin : 0;
    if (!block) refuse("there is not enough memory for {} bytes of scratch", bytes);
  }
  void* start = block.get();
  std::size_t room = size + alignment;
  return static_cast<char*>(std::align(alignment, size, start, room));
}

}  // namespace

/// Runs ranges of programs on one thread.
class Executable::Worker {
 public:
  Worker(const Executable& executable, const ir::Invocation& invocation)
      : executable_(executable), grid_(invocation.grid) {
    static const sf::Cancellation never;
    const sf::Cancellation& cancellation =
        invocation.cancellation ? *invocation.cancellation : never;
    context_.arguments = reinterpret_cast<const sf_argument*>(invocation.arguments.data());
    context_.cancelled = reinterpret_cast<const volatile int*>(&sf::Internals::flag(cancellation));
  }

  /// Returns whether they all ran to their end.
  bool run(std::int64_t first, std::int64_t stop) {
    while (first < stop && status_ == SF_DONE) {
      const std::int64_t row = first / grid_.x, x = first % grid_.x,
                         count = std::min(stop - first, grid_.x - x);
      context_.program[0] = x;
      context_.program[1] = row % grid_.y;
      context_.program[2] = row / grid_.y;
      context_.stop = x + count;
      call(executable_.compiled_);
      if (status_ == SF_SLOW_PATH) {
        context_.stop = context_.program[0] + 1;
        context_.routes |= 1U << static_cast<unsigned>(builtins::Route::slow_path);
        call(executable_.slow_path());
      }
      first += context_.stop - x;
    }
    return status_ == SF_DONE;
  }

  void report(ir::Outcome& outcome, std::uint64_t& routes) const {
    const sf_context& cx = context_;
    const auto total = [](std::uint64_t scalar, const auto& lanes) {
      return std::accumulate(std::begin(lanes), std::end(lanes), scalar);
    };
    accumulate(outcome.counters,
               {cx.programs, cx.lane_ops, cx.macs, cx.loads, cx.stores, cx.barriers,
                total(cx.events.saturated, cx.lanes.saturated),
                total(cx.events.underflow, cx.lanes.underflow),
                total(cx.events.div0, cx.lanes.div0), total(cx.events.invalid, cx.lanes.invalid)});
    routes |= cx.routes;
    outcome.cancelled = outcome.cancelled || status_ == SF_CANCELLED;
    if (status_ == SF_FAULT) {
      outcome.trap = {static_cast<ir::ValueId>(cx.fault_op),
                      {cx.program[0], cx.program[1], cx.program[2]},
                      cx.fault_offset};
    }
  }

 private:
  void call(const Compiled& compiled) {
    context_.scratch = thread_scratch(compiled.scratch_bytes);
    status_ = reinterpret_cast<decltype(&sf_kernel)>(compiled.code->entry())(&context_);
  }

  alignas(64) sf_context context_{};
  const Executable& executable_;
  sf::Dim3 grid_;
  int status_ = SF_DONE;
};

Executable::Executable(const ir::Kernel& kernel, sf::Backend backend, passes::Observer observer)
    : kernel_(kernel), observer_(std::move(observer)), work_(kernel) {
  if (backend == sf::Backend::interp) return;
  compiled_ =
      compile(backend == sf::Backend::jit ? vector_c(kernel, loops::Outlook::hopeful, observer_)
                                          : emit::portable_c(kernel),
              kernel.name);
}

const Compiled& Executable::slow_path() const {
  const ForkGate::Pass pass;
  const std::scoped_lock lock(slow_path_->mutex);
  Compiled& compiled = slow_path_->compiled;
  if (!compiled.code)
    compiled = compile(vector_c(kernel_, loops::Outlook::careful, observer_), kernel_.name);
  return compiled;
}

Schedule Executable::schedule(const ir::Invocation& invocation, const Threading& threading) const {
  constexpr const char* too_small = "it is too small to gain from threads";
  const std::int64_t programs = invocation.programs();
  if (!compiled_.code) return {1, "the interpreter runs in order"};
  if (programs == 1) return {1, "it has one program"};
  const int most =
      threading.most > 0 ? std::min(threading.most, std::max(core_count(), 2)) : core_count();
  if (most == 1) return {1, "it has one thread"};
  if (work_.at_most(invocation) < threading.least_work) return {1, too_small};
  analysis::Independence proof = analysis::prove_independence(kernel_, invocation);
  if (!proof.obstacle.empty()) return {1, "", std::move(proof.obstacle)};
  if (proof.work < threading.least_work) return {1, too_small};
  return {static_cast<int>(std::min<std::int64_t>(most, programs))};
}

ir::Outcome Executable::run(const ir::Invocation& invocation, const Threading& threading,
                            std::uint64_t* routes) const {
  if (!compiled_.code) return interp::run(kernel_, invocation);
  std::uint64_t unwanted = 0;
  if (const int threads = schedule(invocation, threading).threads; threads > 1) {
    return run_in_parallel(invocation, threads, routes ? *routes : unwanted);
  }
  ir::Outcome outcome;
  Worker worker(*this, invocation);
  worker.run(0, invocation.programs());
  worker.report(outcome, routes ? *routes : unwanted);
  return outcome;
}

ir::Outcome Executable::run_in_parallel(const ir::Invocation& invocation, int threads,
                                        std::uint64_t& routes) const {
  // Enough shares that a thread which starts late, or runs slowly, leaves little to wait for.
  constexpr std::int64_t shares_per_thread = 32;
  const std::int64_t programs = invocation.programs();
  const std::int64_t share = std::max<std::int64_t>(1, programs / (shares_per_thread * threads));
  // Shares go out from the last to the first, so a wrong proof shows even if one thread takes all.
  std::atomic<std::int64_t> left{programs};
  std::mutex mutex;
  ir::Outcome outcome;
  outcome.threads = threads;
  std::exception_ptr failure;
  run_on_threads(threads - 1, [&] {
    Worker worker(*this, invocation);
    std::exception_ptr own;
    try {
      for (bool going = true; going;) {
        const std::int64_t stop = left.fetch_sub(share, std::memory_order_relaxed);
        going = stop > 0 && worker.run(std::max<std::int64_t>(stop - share, 0), stop);
      }
    } catch (...) {
      own = std::current_exception();
    }
    const std::scoped_lock lock(mutex);
    worker.report(outcome, routes);
    if (own) failure = own;
  });
  if (failure) std::rethrow_exception(failure);
  return outcome;
}

}  // namespace sfjit::runtime
