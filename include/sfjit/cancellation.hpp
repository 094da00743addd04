#pragma once

#include <atomic>

namespace sf {

/// Stops the traces, compiles and launches that were given it, which then throw CancelledError.
class Cancellation {
 public:
  /// Safe from any thread and from a signal handler.
  void request() noexcept { flag_.store(1, std::memory_order_relaxed); }
  void reset() noexcept { flag_.store(0, std::memory_order_relaxed); }
  bool requested() const noexcept { return flag_.load(std::memory_order_relaxed) != 0; }

 private:
  friend struct Internals;
  std::atomic<int> flag_{0};
};

}  // namespace sf
