#pragma once

namespace sfjit {

/// Whether the calling thread is near the end of its stack. Recursion over user input asks, so
/// that a host thread with a small stack gets an error and not a crash.
bool stack_is_low();

}  // namespace sfjit
