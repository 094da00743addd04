// Functions of libc that the hosts stand in for. Until they are told otherwise, they pass calls on.
#pragma once

#include <atomic>
#include <latch>

namespace host {

/// If not 0, the number of cores that the system claims to have.
inline std::atomic<int> claimed_cores = 0;
/// How many more threads the system lets start.
inline std::atomic<int> thread_allowance = 1 << 30;

/// Makes the next compile last until `release`, by holding it where it makes its code executable.
class LongCompile {
 public:
  LongCompile();

  void wait_until_under_way() const { under_way_.wait(); }
  void release() { released_.count_down(); }
  void hold();

 private:
  std::latch under_way_{1}, released_{1};
};

}  // namespace host
