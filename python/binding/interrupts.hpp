// Ctrl-C while the GIL is released. Python's own handler only notes a signal for later, so during
// long work on the main thread another stands in front of it, and cancels. A short launch is spared
// the system calls.
#pragma once

#include "python/binding/package.hpp"

namespace sfjit::python {

/// Must be called before any scope is opened.
void find_main_thread();

class Interruptible {
 public:
  Interruptible();
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

  /// Null on other threads, to which Python delivers no signal.
  const sf::Cancellation* cancellation() const;

 private:
  bool is_main_thread_;
};

/// Runs `work(cancellation)` without the GIL.
template <class Work>
auto run_interruptibly(Work work) {
  try {
    const Interruptible interruptible;
    const WithoutGil released;
    return work(interruptible.cancellation());
  } catch (const sf::CancelledError&) {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    throw;
  }
}

}  // namespace sfjit::python
