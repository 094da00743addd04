// An operand that reads only tables and a pipeline's constants. Its values are worked out while
// compiling, so no launch has to measure or pack it.
#pragma once

#include "passes/contractions/space.hpp"

namespace sfjit::passes::contractions {

class KnownOperand {
 public:
  /// Nothing if it depends on anything else, or has far more values than the memories that it
  /// reads.
  static std::optional<KnownOperand> of(loops::Function& function, const Space& space, Expr value);

  /// It has a variant for each program and each trip of the loops around it that change it.
  std::int64_t variants() const { return std::ssize(values_) / points_; }
  /// Which one is in use.
  Expr variant() const { return variant_; }
  std::int64_t at(std::int64_t variant, const Point& point) const;

  /// Bounds on its magnitudes: on each, and on all that one output takes, added up.
  std::int64_t peak() const { return peak_; }
  std::int64_t total() const { return total_; }

 private:
  KnownOperand(const Space& space, AxisSet axes, Expr variant, std::vector<std::int32_t> values);

  std::vector<std::int32_t> values_;  // by variant, and then along its axes in their order
  std::array<std::int64_t, most_axes> strides_{};
  std::int64_t points_ = 1, peak_ = 0, total_ = 0;
  Expr variant_;
};

}  // namespace sfjit::passes::contractions
