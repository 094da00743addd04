// What a kernel means by its int ops, which decides their twins in real arithmetic. The same `>>`
// may scale a signal, round it, or pick an index. docs/accuracy.md gives the rules to users.
#pragma once

#include <vector>

#include "ir/ir.hpp"

namespace sfjit::domains {

enum class IntRole : std::uint8_t {
  arithmetic,
  /// A quotient that leads to an address, or a load of bit fields. It follows the exact run.
  whole,
  /// A quotient whose dividend was given half the divisor, so that it rounds to nearest.
  rounded_quotient,
  /// The `%` or `&` that goes with a quotient of the same value. A real quotient leaves nothing.
  leftover,
  /// An `&` that only clears low bits, which is a rounding.
  truncation,
};

/// By op.
std::vector<IntRole> int_roles(const ir::Kernel& kernel);

}  // namespace sfjit::domains
