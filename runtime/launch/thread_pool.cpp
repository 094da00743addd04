#include "runtime/launch/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <chrono>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "support/fork_gate.hpp"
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

/// Helpers hold it shared while they work, and the caller takes it to wait for them.
struct Job {
  std::shared_mutex mutex;
  const std::function<void()>* work = nullptr;
  cpu_set_t affinity{};

  void help() {
    thread_local cpu_set_t own{};
    if (!CPU_EQUAL(&own, &affinity) && sched_setaffinity(0, sizeof affinity, &affinity) == 0)
      own = affinity;
    const std::shared_lock lock(mutex);
    if (work) (*work)();
  }

  void finish() noexcept {
    // The last share is usually about to end, and falling asleep would take longer than that.
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
    std::unique_lock lock(mutex, std::defer_lock);
    while (!lock.try_lock() && std::chrono::steady_clock::now() < patience) sched_yield();
    if (!lock) lock.lock();
    work = nullptr;
  }
};

}  // namespace

int run_on_threads(int helpers, const std::function<void()>& work) {
  const std::shared_ptr<Job> job = std::make_shared<Job>();
  job->work = &work;
  sched_getaffinity(0, sizeof job->affinity, &job->affinity);
  // However this function ends, no helper may use `work` afterwards.
  const std::shared_ptr<Job> until_the_end(job.get(), std::mem_fn(&Job::finish));
  Pool& pool = Pool::of_this_process();
  helpers = pool.start_threads(helpers);
  for (int asked = 0; asked < helpers; ++asked) pool.post([job] { job->help(); });
  work();
  return helpers;
}

}  // namespace sfjit::runtime
