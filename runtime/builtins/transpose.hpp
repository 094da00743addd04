// Transposition in registers, eight vectors at a time.
#pragma once

#include "runtime/builtins/simd.hpp"

namespace sfjit::builtins::SFJIT_ISA {

inline constexpr int64_t block = 8;

/// Three rounds of interleaving transpose each 128-bit part of eight vectors.
template <class Codes>
void transpose_parts(Codes (&rows)[block]) {
  for (int round = 0; round < 3; ++round) {
    Codes mixed[block];
    for (int64_t row = 0; row < block / 2; ++row) {
      mixed[2 * row] = interleave_low(rows[row], rows[row + block / 2]);
      mixed[2 * row + 1] = interleave_high(rows[row], rows[row + block / 2]);
    }
    for (int64_t row = 0; row < block; ++row) rows[row] = mixed[row];
  }
}

/// Each 128-bit part of a vector, `step` codes after the one before.
template <class Codes>
void store_parts(int16_t* to, int64_t step, Codes codes) {
  for (int64_t part = 0; part < lanes<Codes> / 8; ++part)
    copy_bytes(to + part * step, reinterpret_cast<const Codes8*>(&codes) + part, sizeof(Codes8));
}

template <class Codes>
void load_parts(Codes& codes, const int16_t* from, int64_t step) {
  for (int64_t part = 0; part < lanes<Codes> / 8; ++part)
    copy_bytes(reinterpret_cast<Codes8*>(&codes) + part, from + part * step, sizeof(Codes8));
}

/// The first eight columns of a vector's worth of rows, which are `step` apart.
template <class Codes>
void load_columns(Codes (&columns)[block], const int16_t* from, int64_t step) {
  for (int64_t row = 0; row < block; ++row)
    load_parts(columns[row], from + row * step, block * step);
  transpose_parts(columns);
}

}  // namespace sfjit::builtins::SFJIT_ISA
