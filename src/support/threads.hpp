#pragma once

#include <pthread.h>

#include <cstddef>
#include <optional>

namespace sfjit {

/// Starts a thread that leaves the host's signals to the host's threads, but for those that it
/// causes itself. Gives nothing if the system refuses.
std::optional<pthread_t> start_thread(void* (*run)(void*), void* argument, std::size_t stack_bytes);

}  // namespace sfjit
