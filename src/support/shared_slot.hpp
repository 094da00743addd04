#pragma once

#include <memory>

#include "support/fork_gate.hpp"

namespace sfjit {

/// An object of the host's that any thread may replace, while others still use the old one.
template <class T>
class SharedSlot {
 public:
  std::shared_ptr<T> get() {
    const ShortLock lock(mutex_);
    return value_;
  }

  std::shared_ptr<T> exchange(std::shared_ptr<T> replacement) {
    const ShortLock lock(mutex_);
    value_.swap(replacement);
    return replacement;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<T> value_;
};

}  // namespace sfjit
