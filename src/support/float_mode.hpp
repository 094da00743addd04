#pragma once

#include <cfenv>

namespace sfjit {

/// Until the end of the scope, the thread rounds to nearest, keeps subnormals and traps nothing,
/// whatever the host has set. Each public call that computes with floats opens one. It makes no
/// system call, and costs a few cycles in a thread that is in that mode already.
class DefaultFloatMode {
 public:
  [[nodiscard]] DefaultFloatMode() noexcept;
  ~DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  bool has_changed_;
  std::fenv_t hosts_;
};

}  // namespace sfjit
