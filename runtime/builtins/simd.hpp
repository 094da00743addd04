// Vectors of codes, at each width that the instruction set has.
#pragma once

#include <immintrin.h>

#include <utility>

#include "runtime/builtins/common.hpp"

namespace sfjit::builtins::SFJIT_ISA {

using Codes8 = int16_t __attribute__((vector_size(16)));
using Codes16 = int16_t __attribute__((vector_size(32)));
using Codes32 = int16_t __attribute__((vector_size(64)));

template <class Element, int64_t count>
using Vector [[gnu::vector_size(sizeof(Element) * count)]] = Element;

/// A pair is two lanes, taken as one of 32 bits.
template <class Codes>
using Pairs = Vector<std::int32_t, sizeof(Codes) / 4>;

// `high_product` is unsigned. `unsigned_add` and `unsigned_sub` clamp.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define SFJIT_VECTOR_OPS(Codes, Native, prefix)                                               \
  inline Codes high_product(Codes a, Codes b) {                                               \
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
  inline Codes unsigned_add(Codes a, Codes b) {                                               \
    return Codes(prefix##_adds_epu16(Native(a), Native(b)));                                  \
  }                                                                                           \
  inline Codes unsigned_sub(Codes a, Codes b) {                                               \
    return Codes(prefix##_subs_epu16(Native(a), Native(b)));                                  \
  }                                                                                           \
  inline Pairs<Codes> multiply_pairs(Codes a, Codes b) {                                      \
    return Pairs<Codes>(prefix##_madd_epi16(Native(a), Native(b)));                           \
  }                                                                                           \
  inline void fill_pairs(Codes& to, std::int32_t pair) { to = Codes(prefix##_set1_epi32(pair)); }
// NOLINTEND(bugprone-macro-parentheses)

/// `a` times `sign`, which is -1, 0 or 1 in each lane.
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

template <class Codes>
inline constexpr int64_t lanes = sizeof(Codes) / 2;

/// Calls `visit` with a zero of the narrowest vector that holds `count` codes, or of the widest.
template <class Visit>
void with_vector_for(int64_t count, Visit visit) {
  if (count <= 8) return visit(Codes8{});
#if defined(__AVX512BW__)
  if (count <= 16) return visit(Codes16{});
#endif
  visit(WidestCodes{});
}

/// The same with the widest vector that `count` codes fill, where `count` is at least 8.
template <class Visit>
void with_vector_within(int64_t count, Visit visit) {
  with_vector_for(count >= 32 ? 32 : count >= 16 ? 16 : 8, visit);
}

template <class Codes>
Codes splat(int16_t code) {
  return Codes{} + code;
}

template <class Codes>
Codes load(const int16_t* from) {
  Codes codes;
  std::memcpy(&codes, from, sizeof codes);
  return codes;
}

/// `count` codes, `stride` apart, and zeros in the other lanes.
template <class Codes>
Codes load(const int16_t* from, int64_t stride, int64_t count) {
  if (stride == 1 && count == lanes<Codes>) return load<Codes>(from);
  int16_t codes[lanes<Codes>] = {};
  for (int64_t lane = 0; lane < count; ++lane) codes[lane] = from[lane * stride];
  return load<Codes>(codes);
}

template <class Codes>
void store(int16_t* to, Codes codes, int64_t count = lanes<Codes>) {
  if (count == lanes<Codes>) {
    std::memcpy(to, &codes, sizeof codes);
  } else {
    std::memcpy(to, &codes, 2 * count);
  }
}

template <class Half>
Vector<int16_t, 2 * lanes<Half>> concatenate(Half low, Half high) {
  return [&]<int... lane>(std::integer_sequence<int, lane...>) {
    return __builtin_shufflevector(low, high, lane...);
  }(std::make_integer_sequence<int, 2 * lanes<Half>>());
}

template <class Index>
Codes8 pick_eight(const int16_t* table, const Index* indices) {
  // Volatile, or the compiler loads them as a vector and takes that apart, which is slower.
  const volatile Index* const k = indices;
  return Codes8{table[k[0]], table[k[1]], table[k[2]], table[k[3]],
                table[k[4]], table[k[5]], table[k[6]], table[k[7]]};
}

template <class Codes>
Codes repeat_pair(const int16_t* from) {
  std::int32_t pair = 0;
  std::memcpy(&pair, from, sizeof pair);
  Codes codes;
  fill_pairs(codes, pair);
  return codes;
}

template <class Codes>
std::int32_t sum_of_pairs(Codes codes) {
  std::int32_t pairs[lanes<Codes> / 2], sum = 0;
  std::memcpy(pairs, &codes, sizeof codes);
  for (const std::int32_t pair : pairs) sum += pair;
  return sum;
}

template <class Codes>
int64_t greatest_lane(Codes codes) {
  int16_t all[lanes<Codes>], greatest = INT16_MIN;
  store(all, codes);
  for (const int16_t code : all) greatest = std::max(greatest, code);
  return greatest;
}

/// Each lane plus all those before it.
template <int distance = 1, class V>
V running_sums(V values) {
  constexpr int width = sizeof values / sizeof values[0];
  if constexpr (distance < width) {
    const V moved = [&]<int... lane>(std::integer_sequence<int, lane...>) {
      return __builtin_shufflevector(V{}, values, (lane + width - distance)...);
    }(std::make_integer_sequence<int, width>());
    return running_sums<2 * distance>(values + moved);
  } else {
    return values;
  }
}

/// Borrowed memory may hold -32768.
template <class Codes>
Codes canonical(Codes codes) {
  return maximum(codes, splat<Codes>(-SF16_MAX));
}

template <class Codes>
Codes magnitude(Codes codes) {
  return codes < 0 ? -codes : codes;
}

/// Adds with clamping, and makes `clamped` non-zero in the lanes where that happened.
template <class Codes>
Codes clamped_add(Codes a, Codes b, Codes& clamped) {
  const Codes sum = canonical(saturating_add(a, b));
  clamped |= sum ^ (a + b);
  return sum;
}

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
