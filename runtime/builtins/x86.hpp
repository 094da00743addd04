// What simd.hpp asks of an instruction set, in SSE2, AVX2 and AVX-512.
#pragma once

#include <immintrin.h>

#include "runtime/builtins/codes.hpp"

namespace sfjit::builtins::SFJIT_ISA {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define SFJIT_VECTOR_OPS(Codes, Native, prefix)                                               \
  inline Codes product_magnitude(Codes a, Codes b) {                                          \
    return Codes(prefix##_mulhi_epu16(Native(a), Native(b)));                                 \
  }                                                                                           \
  inline Codes saturating_add(Codes a, Codes b) {                                             \
    return Codes(prefix##_adds_epi16(Native(a), Native(b)));                                  \
  }                                                                                           \
  inline Codes interleave_low(Codes a, Codes b) {                                             \
    return Codes(prefix##_unpacklo_epi16(Native(a), Native(b)));                              \
  }                                                                                           \
  inline Codes interleave_high(Codes a, Codes b) {                                            \
    return Codes(prefix##_unpackhi_epi16(Native(a), Native(b)));                              \
  }                                                                                           \
  inline Codes maximum(Codes a, Codes b) {                                                    \
    return Codes(prefix##_max_epi16(Native(a), Native(b)));                                   \
  }                                                                                           \
  inline Codes minimum(Codes a, Codes b) {                                                    \
    return Codes(prefix##_min_epi16(Native(a), Native(b)));                                   \
  }                                                                                           \
  inline Codes add_to_pairs(Codes pairs, Codes a) {                                           \
    return Codes(prefix##_add_epi32(Native(pairs),                                            \
                                    prefix##_madd_epi16(Native(a), prefix##_set1_epi16(1)))); \
  }                                                                                           \
  inline Codes unsigned_sub(Codes a, Codes b) {                                               \
    return Codes(prefix##_subs_epu16(Native(a), Native(b)));                                  \
  }                                                                                           \
  inline Pairs<Codes> multiply_pairs(Codes a, Codes b) {                                      \
    return Pairs<Codes>(prefix##_madd_epi16(Native(a), Native(b)));                           \
  }                                                                                           \
  inline void fill_pairs(Codes& to, int32_t pair) { to = Codes(prefix##_set1_epi32(pair)); }
// NOLINTEND(bugprone-macro-parentheses)

template <class Codes>
Codes times_sign(Codes a, Codes sign) {
  return a * sign;
}

SFJIT_VECTOR_OPS(Codes8, __m128i, _mm)
#if defined(__AVX2__)
SFJIT_VECTOR_OPS(Codes16, __m256i, _mm256)
inline Codes8 times_sign(Codes8 a, Codes8 sign) {
  return Codes8(_mm_sign_epi16(__m128i(a), __m128i(sign)));
}
inline Codes16 times_sign(Codes16 a, Codes16 sign) {
  return Codes16(_mm256_sign_epi16(__m256i(a), __m256i(sign)));
}
#endif
#if defined(__AVX512BW__)
SFJIT_VECTOR_OPS(Codes32, __m512i, _mm512)
using WidestCodes = Codes32;
#elif defined(__AVX2__)
using WidestCodes = Codes16;
#else
using WidestCodes = Codes8;
#endif
#undef SFJIT_VECTOR_OPS

/// The product is the high half of an unsigned one.
template <class Codes>
Codes as_multiplier(Codes size) {
  return size + size;
}

template <class Codes>
Codes lesser_magnitude(Codes a, Codes b) {
  return minimum(a, b);
}

template <class Codes>
class PairSums {
 public:
  /// Adds there and then, or the compiler gathers each sum's terms first, and runs out of
  /// registers.
  [[gnu::always_inline]] void add(Codes a, Codes b) {
    Pairs<Codes> sums = sums_ + multiply_pairs(a, b);
    __asm__ volatile("" : "+v"(sums));
    sums_ = sums;
  }
  Pairs<Codes> totals() const { return sums_; }

 private:
  Pairs<Codes> sums_{};
};

template <class Codes>
int64_t count_nonzero(Codes codes) {
  const Codes nonzero = codes != 0;
#if defined(__AVX512BW__)
  if constexpr (lanes<Codes> == 32)
    return __builtin_popcount(_mm512_movepi16_mask(__m512i(nonzero)));
#endif
#if defined(__AVX2__)
  if constexpr (lanes<Codes> == 16)
    return __builtin_popcount(_mm256_movemask_epi8(__m256i(nonzero))) / 2;
#endif
  if constexpr (lanes<Codes> == 8)
    return __builtin_popcount(_mm_movemask_epi8(__m128i(nonzero))) / 2;
}

}  // namespace sfjit::builtins::SFJIT_ISA
