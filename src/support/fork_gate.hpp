// A child of `fork` has only the thread that forked, so it must inherit no lock of another's, and
// none of its half-done work. `fork` therefore closes two gates: first the one for long work, and
// then, for an instant, the one for short locks. Warm launches pass only the second.
#pragma once

#include <cstdint>
#include <mutex>

namespace sfjit {

/// Locks a mutex for a few instructions. Its scope runs none of the user's code, destructors
/// included, and takes no other lock.
class ShortLock {
 public:
  [[nodiscard]] explicit ShortLock(std::mutex& mutex);
  ~ShortLock();
  ShortLock(const ShortLock&) = delete;
  ShortLock& operator=(const ShortLock&) = delete;

 private:
  std::mutex& mutex_;
};

/// Keeps `fork` waiting while this thread is inside LLVM or the evaluator. Scopes may nest.
class LongWork {
 public:
  [[nodiscard]] LongWork();
  ~LongWork();
  LongWork(const LongWork&) = delete;
  LongWork& operator=(const LongWork&) = delete;

  /// Leaves all of this thread's scopes, and gives what `resume` needs to enter them again.
  static int suspend();
  static void resume(int depth);
};

/// How many forks lie between the first process and this one.
std::uint64_t fork_generation();

}  // namespace sfjit
