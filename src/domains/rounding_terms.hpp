// What is added to a dividend to round its quotient, and so is no part of the quotient's twin.
#pragma once

#include "domains/cuts.hpp"

namespace sfjit::domains {

enum class Rounding : std::uint8_t {
  downward,  // nothing is added
  nearest,   // half the divisor
  upward,    // the divisor less 1
  unknown,   // some other constant below the divisor, which may round or be meant as it stands
};

struct RoundingTerms {
  Rounding rounding = Rounding::downward;
  /// Other terms that are no signal, such as a dither or a parity bit. They round if they turn out
  /// to be below the divisor.
  std::vector<ir::ValueId> suspects;
  /// Those that are loaded, such as a bias. One rounds if it turns out to be half the divisor.
  std::vector<ir::ValueId> loaded;
};

class RoundingFinder {
 public:
  RoundingFinder(const ir::Kernel& kernel, const IntValues& values, std::span<const Cut> cuts,
                 const std::vector<bool>& is_real);

  RoundingTerms of(const Cut& cut) const;

 private:
  struct Term {
    ir::ValueId value;
    int sign;
    bool is_conditional;  // it passes a `where`, a minimum or a maximum
  };

  bool may_round(ir::ValueId value) const;
  /// The terms that one is the sum of. None if it is no sum.
  std::vector<Term> parts_of(const Term& sum) const;
  std::vector<Term> terms_of(ir::ValueId dividend) const;

  const ir::Kernel& kernel_;
  const IntValues& values_;
  const std::span<const Cut> cuts_;
  const std::vector<bool>& is_real_;
  std::vector<ir::ValueId> yielded_;  // by carry
  std::vector<bool> has_terms_;       // by op: whether any of its terms may round
};

}  // namespace sfjit::domains
