#pragma once

#include <functional>

namespace sfjit::runtime {

/// It is told its seat: 0 for the caller, and for each helper another, from 1 up.
using Work = std::function<void(int seat)>;

/// Runs `work` on the calling thread and on up to `helpers` threads of a pool at once, which take
/// the caller's affinity. A helper that has not started when the caller's own run ends never does,
/// so `work` must share its job out by itself. `work` must not throw.
/// Gives the number of helpers that were asked, which is less if the system refuses threads.
int run_on_threads(int helpers, const Work& work);

}  // namespace sfjit::runtime
