#pragma once

#include "runtime/helpers/common.hpp"

namespace sfjit::helpers::SFJIT_ISA {

/// `to[k] = table[indices[k]]`, where every index is known to lie in `low..high`.
void look_up(int16_t* to, const int16_t* table, const int16_t* indices, int64_t count, int64_t low,
             int64_t high);

/// Four at a time, since one wide store costs less than four narrow ones.
template <class Index>
void look_up(int16_t* to, const int16_t* table, const Index* indices, int64_t count) {
  const auto fetch = [&](int64_t at) -> std::uint64_t {
    return static_cast<std::uint16_t>(table[indices[at]]);
  };
  int64_t at = 0;
  for (; at + 4 <= count; at += 4) {
    const std::uint64_t four =
        fetch(at) | fetch(at + 1) << 16 | fetch(at + 2) << 32 | fetch(at + 3) << 48;
    std::memcpy(to + at, &four, sizeof four);
  }
  for (; at < count; ++at) to[at] = table[indices[at]];
}

}  // namespace sfjit::helpers::SFJIT_ISA
