#pragma once

#include <atomic>
#include <functional>

namespace sf {

/// Stops the traces, compiles and launches that were given it, which then throw CancelledError.
class Cancellation {
 public:
  Cancellation() = default;
  /// The function is called ahead of each trace, each compile, and each launch that may take long.
  /// So a host can spare short launches a cost, such as that of installing a signal handler. One
  /// launch may call it several times, the first of them on the caller's thread.
  constexpr explicit Cancellation(void (*before_long_work)() noexcept) noexcept
      : before_long_work_(before_long_work) {}

  /// Safe from any thread and from a signal handler.
  void request() noexcept { flag_.store(1, std::memory_order_relaxed); }
  void reset() noexcept { flag_.store(0, std::memory_order_relaxed); }
  bool requested() const noexcept { return flag_.load(std::memory_order_relaxed) != 0; }

 private:
  friend struct Internals;
  std::atomic<int> flag_{0};
  [[maybe_unused]] void (*before_long_work_)() noexcept = nullptr;
};

/// Hears many times a second how much of some long work is done, from 0 to 1.
using Progress = std::function<void(double done)>;

}  // namespace sf
