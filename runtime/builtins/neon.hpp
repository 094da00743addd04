// What simd.hpp asks of an instruction set, in AArch64's NEON.
#pragma once

#include <arm_neon.h>

#include "runtime/builtins/codes.hpp"

namespace sfjit::builtins::SFJIT_ISA {

using WidestCodes = Codes8;

inline Codes8 maximum(Codes8 a, Codes8 b) { return vmaxq_s16(a, b); }
inline Codes8 minimum(Codes8 a, Codes8 b) { return vminq_s16(a, b); }
inline Codes8 saturating_add(Codes8 a, Codes8 b) { return vqaddq_s16(a, b); }
inline Codes8 unsigned_sub(Codes8 a, Codes8 b) {
  return Codes8(vqsubq_u16(uint16x8_t(a), uint16x8_t(b)));
}
inline Codes8 times_sign(Codes8 a, Codes8 sign) { return a * sign; }
inline Codes8 interleave_low(Codes8 a, Codes8 b) { return vzip1q_s16(a, b); }
inline Codes8 interleave_high(Codes8 a, Codes8 b) { return vzip2q_s16(a, b); }
inline int64_t count_nonzero(Codes8 codes) { return -vaddvq_s16(Codes8(codes != 0)); }

/// sqdmulh does the doubling. It is signed, so a stand-in for 0 gives a product below 0.
inline Codes8 as_multiplier(Codes8 size) { return size; }
inline Codes8 product_magnitude(Codes8 a, Codes8 b) { return vqdmulhq_s16(a, b); }
inline Codes8 lesser_magnitude(Codes8 a, Codes8 b) {
  return Codes8(vminq_u16(uint16x8_t(a), uint16x8_t(b)));
}

/// Hidden, or the compiler finds that its halves are equal, and takes every other vector apart to
/// match.
inline void fill_pairs(Codes8& to, int32_t pair) {
  int32x4_t pairs = vdupq_n_s32(pair);
  __asm__("" : "+w"(pairs));
  to = Codes8(pairs);
}
inline Codes8 add_to_pairs(Codes8 pairs, Codes8 a) {
  return Codes8(vpadalq_s16(int32x4_t(pairs), a));
}

/// smlal widens and adds at once, so the two lanes of a pair are kept apart until the end.
template <class Codes>
class PairSums {
 public:
  void add(Codes a, Codes b) {
    low_ = vmlal_s16(low_, vget_low_s16(a), vget_low_s16(b));
    high_ = vmlal_high_s16(high_, a, b);
  }
  Pairs<Codes> totals() const { return vpaddq_s32(low_, high_); }

 private:
  int32x4_t low_{}, high_{};
};

inline Pairs<Codes8> multiply_pairs(Codes8 a, Codes8 b) {
  PairSums<Codes8> sums;
  sums.add(a, b);
  return sums.totals();
}

}  // namespace sfjit::builtins::SFJIT_ISA
