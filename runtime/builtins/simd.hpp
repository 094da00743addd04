// Vectors of codes, at each width that the instruction set has. Its own header supplies:
//
//   WidestCodes, maximum, minimum, saturating_add, count_nonzero
//   unsigned_sub                     which clamps at 0
//   times_sign(a, sign)              where each sign is -1, 0 or 1
//   interleave_low, interleave_high  within each 128 bits
//   product_magnitude(a, b)          of a truncated product, from two magnitudes of which one has
//                                    been through as_multiplier
//   lesser_magnitude                 of two such products, even where a factor was negative
//   fill_pairs, add_to_pairs         repeat 32 bits; add both lanes of each pair to 32 bits
//   multiply_pairs, PairSums         a[2k] * b[2k] + a[2k+1] * b[2k+1], and sums of those
#pragma once

#if defined(__aarch64__)
#include "runtime/builtins/neon.hpp"
#else
#include "runtime/builtins/x86.hpp"
#endif

namespace sfjit::builtins::SFJIT_ISA {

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
  copy_bytes(&codes, from, sizeof codes);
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
    copy_bytes(to, &codes, sizeof codes);
  } else {
    copy_bytes(to, &codes, 2 * count);
  }
}

template <class Half>
Vector<int16_t, 2 * lanes<Half>> concatenate(Half low, Half high) {
  return [&]<int... lane>(Indices<lane...>) {
    return __builtin_shufflevector(low, high, lane...);
  }(indices_below<2 * lanes<Half>>());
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
  int32_t pair = 0;
  copy_bytes(&pair, from, sizeof pair);
  Codes codes;
  fill_pairs(codes, pair);
  return codes;
}

template <class Codes>
int32_t sum_of_pairs(Codes codes) {
  int32_t pairs[lanes<Codes> / 2], sum = 0;
  copy_bytes(pairs, &codes, sizeof codes);
  for (const int32_t pair : pairs) sum += pair;
  return sum;
}

template <class Codes>
int64_t greatest_lane(Codes codes) {
  int16_t all[lanes<Codes>], greatest = INT16_MIN;
  store(all, codes);
  for (const int16_t code : all) greatest = max(greatest, code);
  return greatest;
}

/// Each lane plus all those before it.
template <int distance = 1, class V>
V running_sums(V values) {
  constexpr int width = sizeof values / sizeof values[0];
  if constexpr (distance < width) {
    const V moved = [&]<int... lane>(Indices<lane...>) {
      return __builtin_shufflevector(V{}, values, (lane + width - distance)...);
    }(indices_below<width>());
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

}  // namespace sfjit::builtins::SFJIT_ISA
