#include "support/float_mode.hpp"

#include <fpu_control.h>

namespace sfjit {
namespace {

bool is_default_mode() {
#if defined(__aarch64__)
  femode_t control = 0;
  fegetmode(&control);
  return control == _FPU_DEFAULT;
#else
  constexpr unsigned sse_default = 0x1F80, sse_flags = 0x3F;
  fpu_control_t x87 = 0;
  _FPU_GETCW(x87);
  return x87 == _FPU_DEFAULT && (__builtin_ia32_stmxcsr() & ~sse_flags) == sse_default;
#endif
}

}  // namespace

DefaultFloatMode::DefaultFloatMode() noexcept : has_changed_(!is_default_mode()) {
  if (!has_changed_) return;
  std::fegetenv(&hosts_);
  std::fesetenv(FE_DFL_ENV);
}

DefaultFloatMode::~DefaultFloatMode() {
  if (has_changed_) std::fesetenv(&hosts_);
}

}  // namespace sfjit
