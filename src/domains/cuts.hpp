// The ops that cut an int at a divisor and keep one side, in all their spellings.
#pragma once

#include <cmath>

#include "domains/int_values.hpp"

namespace sfjit::domains {

struct Cut {
  enum class Kind : std::uint8_t {
    none,
    quotient,    // i >> k, i // k
    truncation,  // i & -2**k, i - i % k
    remainder,   // i & (2**k - 1), i % k
    difference,  // i - i // k * k, which is a remainder too
    bits,        // any other &, | or ^, and (i << 56) >> 56
  };

  Kind kind = Kind::none;
  ir::ValueId dividend = ir::no_value;  // as a value number
  Samples divisor{};
  ir::ValueId by = ir::no_value;  // the count, the mask or the operand that gives the divisor
  /// For a truncation or a difference that is a subtraction: the cut that it subtracts.
  ir::ValueId subtracted = ir::no_value;

  /// The dividend is the bits of `root` from the weight `low` up to below `high`.
  ir::ValueId root = ir::no_value;
  double low = 1, high = HUGE_VAL;
  /// The weight in `root` at which it cuts. For a divisor that varies, that of one trial.
  double weight = 1;

  bool keeps_high_side() const { return kind == Kind::quotient || kind == Kind::truncation; }
  bool keeps_low_side() const { return kind == Kind::remainder || kind == Kind::difference; }
};

/// By op.
std::vector<Cut> find_cuts(const ir::Kernel& kernel, const IntValues& values);

}  // namespace sfjit::domains
