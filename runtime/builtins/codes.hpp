// Vectors of codes, in the compiler's own types.
#pragma once

#include "runtime/builtins/common.hpp"

namespace sfjit::builtins::SFJIT_ISA {

using Codes8 = int16_t __attribute__((vector_size(16)));
using Codes16 = int16_t __attribute__((vector_size(32)));
using Codes32 = int16_t __attribute__((vector_size(64)));

template <class Element, int64_t count>
using Vector [[gnu::vector_size(sizeof(Element) * count)]] = Element;

/// A pair is two lanes, taken as one of 32 bits.
template <class Codes>
using Pairs = Vector<int32_t, sizeof(Codes) / 4>;

template <class Codes>
inline constexpr int64_t lanes = sizeof(Codes) / 2;

}  // namespace sfjit::builtins::SFJIT_ISA
