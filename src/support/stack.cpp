#include "support/stack.hpp"

#include <pthread.h>

#include <cstdint>

namespace sfjit {
namespace {

// Enough to format an error and unwind.
constexpr std::uintptr_t reserve = 48 << 10;

std::uintptr_t stack_end() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<std::uintptr_t>(lowest);
}

}  // namespace

bool stack_is_low() {
  thread_local const std::uintptr_t end = stack_end();
  // On a fiber's stack the difference is meaningless, and wraps or is large.
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - end < reserve;
}

}  // namespace sfjit
