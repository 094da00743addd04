#pragma once

namespace sfjit {

/// Holds a `fork` back while any thread is compiling, linking or changing a cache, so that the
/// child never inherits a lock that nobody will release.
class ForkGate {
 public:
  /// Keeps `fork` waiting until the end of the scope. Passes may nest.
  class Pass {
   public:
    [[nodiscard]] Pass();
    ~Pass();
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
  };
};

}  // namespace sfjit
