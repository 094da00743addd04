// What a kernel means by its int ops, which decides their twins in real arithmetic. The same `>>`
// may scale a signal, pick an index or take a field. Where the kernel does not show which, the op
// has no twin. docs/accuracy.md gives the rules to users.
#pragma once

#include <vector>

#include "domains/ambiguity.hpp"
#include "domains/rounding_terms.hpp"

namespace sfjit::domains {

struct IntRole {
  enum class Kind : std::uint8_t {
    /// As in real arithmetic, where a quotient or a truncation drops nothing.
    arithmetic,
    /// A quotient stays whole, and a remainder takes the dividend's error.
    split,
    /// The same, but the twin's own floor is taken, so an error may move an index.
    split_twin,
    /// The remainder that goes with a real quotient, which leaves nothing.
    leftover,
    /// It follows the exact run, if its operands have no error.
    bits,
    /// It has no twin wherever it drops something.
    ambiguous,
  };

  Kind kind = Kind::arithmetic;
  Cut::Kind cut = Cut::Kind::none;
  Rounding rounding = Rounding::downward;
  Ambiguity ambiguity = Ambiguity::none;
  /// If not, it is an index, a count or a truth, and its own twin.
  bool is_real = false;
  bool dividend_is_second = false;
  /// It takes an int as exact that may have been rounded from a real.
  bool has_coefficient = false;
  /// Of the quotient of a `split_twin`.
  Interval limits = Interval::up_to(Wide{1} << 64);
};

/// What a run has shown of an op's live outputs.
struct Seen {
  Interval exact;
  double low, high;  // of its twins
};

class IntRoles {
 public:
  IntRoles(const ir::Kernel& kernel, const ir::Invocation& launch);

  const IntRole& operator[](ir::ValueId id) const { return roles_[id]; }
  /// Some roles show only in the data. Returns whether any has changed, so that the run is void.
  bool revise(std::span<const Seen> seen);

 private:
  class Finder;

  /// A real quotient, and the terms of its dividend that may yet turn out to round it.
  struct Provisional {
    ir::ValueId quotient;
    Interval divisors;
    RoundingTerms terms;
    ir::ValueId by = ir::no_value;  // if the divisor varies: it, or the count of a shift
    bool is_shift = false;
    bool is_loaded_factor = false;  // the top of a loaded int, times something that varies

    Interval divisors_in(std::span<const Seen> seen) const;
  };

  std::vector<IntRole> roles_;
  std::vector<Provisional> provisional_;
  std::vector<std::pair<ir::ValueId, ir::ValueId>>
      interpolations_;  // an index, and a cut at its place
};

}  // namespace sfjit::domains
