// The control register of the processor's vector floats.
#pragma once

#include <cfenv>

namespace test {

#if defined(__x86_64__)
inline unsigned float_control() { return __builtin_ia32_stmxcsr(); }
inline void flush_subnormals() { __builtin_ia32_ldmxcsr(float_control() | 0x8040); }
#else
inline unsigned float_control() {
  femode_t control = 0;
  fegetmode(&control);
  return control;
}
inline void flush_subnormals() {
  const femode_t control = float_control() | 1U << 24;
  fesetmode(&control);
}
#endif

}  // namespace test
