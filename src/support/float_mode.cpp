#include "support/float_mode.hpp"

#include <fpu_control.h>
#include <xmmintrin.h>

namespace sfjit {
namespace {

bool is_default_mode() {
  fpu_control_t x87 = 0;
  _FPU_GETCW(x87);
  return x87 == _FPU_DEFAULT && (_mm_getcsr() & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK;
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
