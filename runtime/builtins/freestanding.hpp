// What the helpers would take from the standard library. They are compiled for every target on any
// host, and so with no headers but the compiler's own.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace sfjit::builtins::SFJIT_ISA {

template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
constexpr T clamp(T value, T low, T high) {
  return min(max(value, low), high);
}
template <class T>
constexpr auto abs(T value) {
  return value < 0 ? -value : +value;
}

[[gnu::always_inline]] inline void copy_bytes(void* to, const void* from, size_t count) {
  __builtin_memcpy(to, from, count);
}
[[gnu::always_inline]] inline void zero_bytes(void* to, size_t count) {
  __builtin_memset(to, 0, count);
}

template <int... index>
struct Indices {};

/// From 0 to `count` - 1.
template <int count, int... rest>
constexpr auto indices_below() {
  if constexpr (count == 0) {
    return Indices<rest...>();
  } else {
    return indices_below<count - 1, count - 1, rest...>();
  }
}

}  // namespace sfjit::builtins::SFJIT_ISA
