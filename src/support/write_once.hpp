#pragma once

#include <atomic>
#include <memory>

namespace sfjit {

/// A value that any thread may supply, and that never changes afterwards. Nobody waits while it is
/// being made: threads that race each make one, and the first to finish wins.
template <class T>
class WriteOnce {
 public:
  WriteOnce() = default;
  ~WriteOnce() { delete get(); }
  WriteOnce(const WriteOnce&) = delete;
  WriteOnce& operator=(const WriteOnce&) = delete;

  /// Null until it is set.
  const T* get() const noexcept { return value_.load(std::memory_order_acquire); }

  /// Gives the winner.
  const T& set(std::unique_ptr<const T> value) noexcept {
    const T* winner = nullptr;
    const bool has_won = value_.compare_exchange_strong(winner, value.get());
    return has_won ? *value.release() : *winner;
  }

 private:
  std::atomic<const T*> value_ = nullptr;
};

}  // namespace sfjit
