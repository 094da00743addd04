#include "jit/compile_job.hpp"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <thread>

#include "jit/memory_reserve.hpp"
#include "jit/refusals.hpp"
#include "sfjit/errors.hpp"
#include "support/cancellation.hpp"
#include "support/fork_gate.hpp"
#include "support/threads.hpp"

namespace sfjit::jit {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t stack_bytes = 8 << 20;  // what Clang expects
// A Cancellation may be set by a signal handler, so it can wake nobody, and is polled.
constexpr auto poll_interval = 10ms;
constexpr auto retry_interval = 100ms;

thread_local CompileJob* running = nullptr;

/// glibc reserves 64 MiB of addresses for a thread's heap. A thread that gets none takes a page for
/// each allocation, and so needs many times the memory.
bool thread_has_heap() {
  void* volatile first = std::malloc(1), * volatile second = std::malloc(1);
  const auto apart =
      reinterpret_cast<std::uintptr_t>(first) - reinterpret_cast<std::uintptr_t>(second);
  const bool share_pages = first && second && apart % getpagesize() != 0;
  std::free(first);
  std::free(second);
  return share_pages;
}

}  // namespace

class CompileJob : public std::enable_shared_from_this<CompileJob> {
 public:
  CompileJob(std::function<void()> work, const sf::Cancellation* cancellation)
      : work_(std::move(work)), cancellation_(cancellation) {}

  void run() {
    run_on_thread();
    if (state_ == State::declined) run_in_place();
    if (state_ == State::starved) throw std::bad_alloc();
    if (state_ == State::halted) throw sf::InternalError(std::string("LLVM failed: ") + reason_);
    if (state_ == State::cancelled || is_cancelled()) throw cancelled();
    if (failure_) std::rethrow_exception(failure_);
  }

  static sf::CancelledError cancelled() { return sf::CancelledError("the compile was cancelled"); }

  bool is_under_way() const { return state_ == State::running && generation_ == fork_generation(); }
  bool must_stop() const { return state_ != State::running || (is_in_place_ && is_cancelled()); }

  void starve() noexcept { leave(State::starved); }
  void halt(const char* reason) noexcept {
    reason_ = reason;
    leave(State::halted);
  }

 private:
  enum class State { running, finished, declined, cancelled, starved, halted };

  bool is_cancelled() const { return cancellation_ && cancellation_->requested(); }

  /// The first of the two threads to say how the job ends decides it.
  void end(State state) {
    const std::scoped_lock lock(mutex_);
    if (state_ == State::running) state_ = state;
    ended_.notify_one();
  }

  /// Ends the job in the middle of LLVM. In place, it is never resumed, and what it holds is lost.
  void leave(State state) noexcept {
    end(state);
    if (!is_in_place_) return;
    MemoryReserve::forget();
    running = nullptr;
    setcontext(&caller_);
  }

  void work() noexcept {
    running = this;
    try {
      const LongWork long_work;
      std::exchange(work_, nullptr)();
    } catch (...) {
      failure_ = std::current_exception();
    }
    running = nullptr;
    end(State::finished);
  }

  static void* thread_main(void* argument) {
    const std::shared_ptr<CompileJob> job = std::move(static_cast<CompileJob*>(argument)->self_);
    if (!thread_has_heap()) {
      job->end(State::declined);
      return nullptr;
    }
    // The loader aborts if it cannot allocate a thread's state for exceptions, so do that now.
    [[maybe_unused]] const volatile int uncaught = std::uncaught_exceptions();
    job->work();
    return nullptr;
  }

  void run_on_thread() {
    self_ = shared_from_this();
    const std::optional<pthread_t> thread = start_thread(thread_main, this, stack_bytes);
    if (!thread) {
      self_.reset();
      return end(State::declined);
    }
    std::unique_lock lock(mutex_);
    while (!ended_.wait_for(lock, poll_interval, [&] { return state_ != State::running; })) {
      if (is_cancelled()) state_ = State::cancelled;
    }
    const bool has_returned = state_ == State::finished || state_ == State::declined;
    lock.unlock();
    has_returned ? pthread_join(*thread, nullptr) : pthread_detach(*thread);
  }

  /// Where there is no room for a thread, the caller does the work itself, on another stack.
  void run_in_place() {
    void* const stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) throw std::bad_alloc();
    mprotect(stack, getpagesize(), PROT_NONE);
    ucontext_t job{};
    getcontext(&job);
    job.uc_stack = {stack, 0, stack_bytes};
    job.uc_link = &caller_;
    makecontext(&job, [] { running->work(); }, 0);
    is_in_place_ = true;
    state_ = State::running;
    running = this;
    swapcontext(&caller_, &job);
    if (state_ == State::finished) munmap(stack, stack_bytes);
  }

  std::function<void()> work_;
  const sf::Cancellation* cancellation_;  // for the caller's thread alone
  const std::uint64_t generation_ = fork_generation();
  std::shared_ptr<CompileJob> self_;  // until the thread takes it over

  std::mutex mutex_;
  std::condition_variable ended_;
  std::atomic<State> state_ = State::running;
  std::exception_ptr failure_;
  const char* reason_ = "";

  bool is_in_place_ = false;
  ucontext_t caller_{};
};

void run_job(std::function<void()> work, const sf::Cancellation* cancellation) {
  announce_long_work(cancellation);
  try {
    std::make_shared<CompileJob>(std::move(work), cancellation)->run();
  } catch (const std::bad_alloc&) {
    check_mapping_limit();
    throw;
  }
}

std::shared_ptr<const CompileJob> current_job() {
  return running ? running->shared_from_this() : nullptr;
}

bool is_under_way(const CompileJob& job) { return job.is_under_way(); }

bool stop_at_safe_point() noexcept {
  LongWork::resume(LongWork::suspend());
  return MemoryReserve::is_spent() || (running && running->must_stop());
}

void safe_point() {
  if (!stop_at_safe_point()) return;
  if (MemoryReserve::is_spent()) throw std::bad_alloc();
  throw CompileJob::cancelled();
}

void wait_for_memory() noexcept {
  const int depth = LongWork::suspend();
  if (running) running->starve();
  std::this_thread::sleep_for(retry_interval);
  LongWork::resume(depth);
}

void halt_job(const char* reason) noexcept {
  if (!running) return;
  LongWork::suspend();
  running->halt(reason);
  for (;;) pause();
}

}  // namespace sfjit::jit
