#include "runtime/launch/thread_pool.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <chrono>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "support/fork_gate.hpp"

namespace sfjit::runtime {
namespace {

/// Null if no thread can be started. A forked child has none of its parent's threads, so it leaves
/// that pool alone and starts its own. No pool is ever destroyed: a launch may be under way at
/// exit.
boost::asio::thread_pool* pool() {
  static std::mutex mutex;
  static boost::asio::thread_pool* current = nullptr;
  static pid_t owner = 0;
  const ForkGate::Pass pass;
  const std::scoped_lock lock(mutex);
  if (std::exchange(owner, getpid()) == getpid()) return current;
  try {
    current = new boost::asio::thread_pool(std::max(1, core_count() - 1));
  } catch (const boost::system::system_error&) {
    current = nullptr;
  }
  return current;
}

/// Helpers hold it shared while they work, and the caller takes it to wait for them.
struct Job {
  std::shared_mutex mutex;
  const std::function<void()>* work = nullptr;
};

}  // namespace

int core_count() {
  static const int count = [] {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  }();
  return count;
}

void run_on_threads(int helpers, const std::function<void()>& work) {
  const std::shared_ptr<Job> job = std::make_shared<Job>();
  job->work = &work;
  // However this function ends, no helper may use `work` afterwards.
  const std::shared_ptr<Job> finish(job.get(), [](Job* ended) {
    // The last share is usually about to end, and falling asleep would take longer than that.
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
    std::unique_lock lock(ended->mutex, std::defer_lock);
    while (!lock.try_lock() && std::chrono::steady_clock::now() < patience) sched_yield();
    if (!lock) lock.lock();
    ended->work = nullptr;
  });
  for (boost::asio::thread_pool* const threads = pool(); threads && helpers > 0; --helpers) {
    boost::asio::post(*threads, [job] {
      const std::shared_lock lock(job->mutex);
      if (job->work) (*job->work)();
    });
  }
  work();
}

}  // namespace sfjit::runtime
