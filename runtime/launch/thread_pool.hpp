#pragma once

#include <functional>

namespace sfjit::runtime {

/// The cores that this process may run on.
int core_count();

/// Runs `work` on the calling thread and on up to `helpers` threads of a pool at once. A helper
/// that has not started when the caller's own run ends never does, so `work` must share its job
/// out by itself. `work` must not throw.
void run_on_threads(int helpers, const std::function<void()>& work);

}  // namespace sfjit::runtime
