#pragma once

#include <pthread.h>

#include <memory>
#include <new>

namespace sfjit {

/// The calling thread's own T. A `thread_local T` would be destroyed before the host's `atexit`
/// handlers and static destructors run. This one outlives them, and is made anew for a call that
/// comes while its thread is ending.
template <class T>
T& per_thread() {
  static thread_local T* own = nullptr;
  if (own) return *own;
  static const pthread_key_t key = [] {
    const auto destroy = [](void* ended) {
      own = nullptr;
      delete static_cast<T*>(ended);
    };
    pthread_key_t made{};
    if (pthread_key_create(&made, destroy) != 0) throw std::bad_alloc();
    return made;
  }();
  auto fresh = std::make_unique<T>();
  if (pthread_setspecific(key, fresh.get()) != 0) throw std::bad_alloc();
  own = fresh.release();
  return *own;
}

}  // namespace sfjit
