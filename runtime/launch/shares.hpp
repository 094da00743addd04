// Deals the programs of a launch out to its threads. Each starts on a stretch of its own, so that
// from step to step of a pipeline it finds its rows in its own cache. Then it helps with the
// others'.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

namespace sfjit::runtime {

class Shares {
 public:
  Shares(std::int64_t programs, int threads) : programs_(programs), left_(threads) {
    for (int seat = 0; seat < threads; ++seat) left_[seat].stop = start_of(seat + 1);
  }

  /// Calls `run(first, stop)` until no program is left, or it gives false.
  template <class Run>
  void take(int seat, Run run) {
    for (std::size_t turn = 0; turn < left_.size(); ++turn) {
      const std::size_t at = (seat + turn) % left_.size();
      const std::int64_t start = start_of(at);
      // Shares shrink, so that a thread which starts late, or runs slowly, leaves little to wait
      // for. They go out from the last to the first, so a wrong proof shows even on one thread.
      for (std::int64_t stop = left_[at].stop; stop > start; stop = left_[at].stop) {
        const std::int64_t first = stop - std::max<std::int64_t>((stop - start) / 3, 1);
        if (left_[at].stop.compare_exchange_weak(stop, first) && !run(first, stop)) return;
      }
    }
  }

 private:
  struct alignas(64) Left {
    std::atomic<std::int64_t> stop;
  };

  std::int64_t start_of(std::size_t seat) const {
    return programs_ * static_cast<std::int64_t>(seat) / std::ssize(left_);
  }

  std::int64_t programs_;
  std::vector<Left> left_;
};

}  // namespace sfjit::runtime
