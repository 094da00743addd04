#pragma once

#include "runtime/helpers/simd.hpp"

namespace sfjit::helpers::SFJIT_ISA {

/// `to[k] = table[indices[k]]`, where every index is known to lie in `low..high`.
void look_up(int16_t* to, const int16_t* table, const int16_t* indices, int64_t count, int64_t low,
             int64_t high);

/// Eight at a time, since one wide store costs less than eight narrow ones.
template <class Index>
void look_up(int16_t* to, const int16_t* table, const Index* indices, int64_t count) {
  int64_t at = 0;
  for (; at + 8 <= count; at += 8) {
    // Volatile, or the compiler loads them as a vector and takes that apart, which is slower.
    const volatile Index* const k = indices + at;
    store(to + at, Codes8{table[k[0]], table[k[1]], table[k[2]], table[k[3]], table[k[4]],
                          table[k[5]], table[k[6]], table[k[7]]});
  }
  for (; at < count; ++at) to[at] = table[indices[at]];
}

}  // namespace sfjit::helpers::SFJIT_ISA
