#include "runtime/launch/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <chrono>
#include <memory>
#include <mutex>

#include "support/fork_gate.hpp"
#include "support/per_thread.hpp"
#include "support/threads.hpp"

namespace sfjit::runtime {
namespace {

/// Asio's own threads would take the host's signals, and it hangs if only some of them start.
class Pool {
 public:
  /// A forked child has none of its parent's threads, so it leaves that pool alone and starts its
  /// own. No pool is ever destroyed: a launch may be under way at exit.
  static Pool& of_this_process() {
    static std::mutex mutex;
    static Pool* current = nullptr;
    const ShortLock lock(mutex);
    if (!current || current->generation_ != fork_generation()) current = new Pool;
    return *current;
  }

  /// Gives how many of them there are.
  int start_threads(int wanted) {
    for (int size = size_; size < wanted; size = size_) {
      if (!size_.compare_exchange_weak(size, size + 1)) continue;
      const std::optional<pthread_t> thread = start_thread(serve, this, stack_bytes);
      if (!thread) return std::min(--size_, wanted);
      pthread_detach(*thread);
    }
    return wanted;
  }

  template <class Task>
  void post(Task task) {
    boost::asio::post(queue_, std::move(task));
  }

 private:
  static constexpr std::size_t stack_bytes = 2 << 20;

  static void* serve(void* pool) {
    pthread_setname_np(pthread_self(), "sfjit");
    static_cast<Pool*>(pool)->queue_.attach();
    return nullptr;
  }

  const std::uint64_t generation_ = fork_generation();
  boost::asio::thread_pool queue_{0};
  std::atomic<int> size_ = 0;
};

/// Whether the condition came to hold soon. Falling asleep and waking would take about as long.
template <class Condition>
bool spin_until(Condition holds) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds busy(20), patience(200);
  for (const Clock::time_point start = Clock::now(); !holds();) {
    const Clock::duration waited = Clock::now() - start;
    if (waited > patience) return false;
    if (waited > busy) sched_yield();
  }
  return true;
}

/// The helpers of one calling thread. They wait a moment for its next job, so that the steps of a
/// pipeline need not wake them.
class Crew : public std::enable_shared_from_this<Crew> {
 public:
  /// Gives how many were asked.
  int recruit(int helpers) {
    if (members_ >= helpers) return helpers;
    Pool& pool = Pool::of_this_process();
    helpers = pool.start_threads(helpers);
    for (int missing = helpers - members_; missing > 0; --missing) {
      pool.post([crew = shared_from_this()] { crew->serve(); });
      ++members_;
    }
    return helpers;
  }

  void run(int helpers, const Work& work) noexcept {
    work_ = &work;
    seats_ = helpers;
    sched_getaffinity(0, sizeof affinity_, &affinity_);
    gate_ += next_job + is_open;
    work(0);
    gate_ -= is_open;
    const auto is_empty = [&] { return (gate_ & working) == 0; };
    if (spin_until(is_empty)) return;
    for (std::uint32_t seen = gate_; (seen & working) != 0; seen = gate_) gate_.wait(seen);
  }

  const std::uint64_t generation = fork_generation();

 private:
  // The gate has the number of the job, whether it is open, and how many helpers are at work.
  static constexpr std::uint32_t is_open = 2 * CPU_SETSIZE, working = is_open - 1,
                                 next_job = 2 * is_open;

  void serve() noexcept {
    std::uint32_t done = 0, seen = 0;
    const auto has_new_job = [&] {
      seen = gate_;
      return (seen & is_open) != 0 && (seen & ~working) != done;
    };
    while (spin_until(has_new_job)) {
      if (!gate_.compare_exchange_strong(seen, seen + 1)) continue;
      done = seen & ~working;
      const int seat = seats_--;
      if (seat > 0) help(seat);
      --gate_;
      gate_.notify_one();
      if (seat <= 0) break;
    }
    --members_;
  }

  void help(int seat) {
    thread_local cpu_set_t own{};
    if (!CPU_EQUAL(&own, &affinity_) && sched_setaffinity(0, sizeof affinity_, &affinity_) == 0)
      own = affinity_;
    (*work_)(seat);
  }

  alignas(64) std::atomic<std::uint32_t> gate_ = 0;
  alignas(64) std::atomic<int> seats_ = 0, members_ = 0;
  const Work* work_ = nullptr;
  cpu_set_t affinity_{};
};

}  // namespace

int run_on_threads(int helpers, const Work& work) {
  std::shared_ptr<Crew>& crew = per_thread<std::shared_ptr<Crew>>();
  if (!crew || crew->generation != fork_generation()) crew = std::make_shared<Crew>();
  helpers = crew->recruit(helpers);
  crew->run(helpers, work);
  return helpers;
}

}  // namespace sfjit::runtime
