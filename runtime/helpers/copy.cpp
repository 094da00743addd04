// Copies between strided views, with transposition in registers.
#include "runtime/helpers/simd.hpp"

namespace sfjit::helpers::SFJIT_ISA {
namespace {

constexpr int64_t block = 8;

/// Three rounds of interleaving turn eight rows into eight columns.
void transpose_block(int16_t* to, int64_t to_step, const int16_t* from, int64_t from_step) {
  Codes8 rows[block];
  for (int64_t row = 0; row < block; ++row) rows[row] = load<Codes8>(from + row * from_step);
  for (int round = 0; round < 3; ++round) {
    Codes8 mixed[block];
    for (int64_t row = 0; row < block / 2; ++row) {
      mixed[2 * row] =
          Codes8(_mm_unpacklo_epi16(__m128i(rows[row]), __m128i(rows[row + block / 2])));
      mixed[2 * row + 1] =
          Codes8(_mm_unpackhi_epi16(__m128i(rows[row]), __m128i(rows[row + block / 2])));
    }
    for (int64_t row = 0; row < block; ++row) rows[row] = mixed[row];
  }
  for (int64_t row = 0; row < block; ++row) store(to + row * to_step, rows[row]);
}

void copy_row(int64_t count, int16_t* to, int64_t to_step, const int16_t* from, int64_t from_step) {
  const auto copy = [&](int64_t to_stride, int64_t from_stride) {
    for (int64_t at = 0; at < count; ++at) to[at * to_stride] = from[at * from_stride];
  };
  // With constant strides the compiler vectorises the common cases.
  if (to_step != 1) return copy(to_step, from_step);
  if (from_step == 1) return static_cast<void>(std::memcpy(to, from, 2 * count));
  if (from_step == -1) return copy(1, -1);
  if (from_step == 2) return copy(1, 2);
  copy(1, from_step);
}

/// `to[line][at] = from[at][line]`, where each side's second index is adjacent in memory.
void transpose(int64_t lines, int64_t length, int16_t* to, int64_t to_step, const int16_t* from,
               int64_t from_step) {
  // A last block that would overhang overlaps the one before it instead.
  for (int64_t next = 0; next < length; next += block) {
    const int64_t at = std::min(next, length - block);
    for (int64_t next_line = 0; next_line < lines; next_line += block) {
      const int64_t line = std::min(next_line, lines - block);
      transpose_block(to + line * to_step + at, to_step, from + at * from_step + line, from_step);
    }
  }
}

}  // namespace

void copy_codes(int64_t rows, int64_t columns, int16_t* to, int64_t to_row, int64_t to_column,
                const int16_t* from, int64_t from_row, int64_t from_column) {
  // Blocks write out of order, so they need every destination to be distinct.
  if (rows >= block && columns >= block) {
    if (to_column == 1 && from_row == 1 && from_column != 1 && to_row >= columns) {
      return transpose(rows, columns, to, to_row, from, from_column);
    }
    if (to_row == 1 && from_column == 1 && to_column >= rows)
      return transpose(columns, rows, to, to_column, from, from_row);
  }
  if (columns == 1) return copy_row(rows, to, to_row, from, from_row);
  for (int64_t row = 0; row < rows; ++row)
    copy_row(columns, to + row * to_row, to_column, from + row * from_row, from_column);
}

void sf_copy(sf_shape shape, const sf_view* to, const sf_view* from) {
  const Sizes sizes(shape);
  for (int64_t plane = 0; plane < sizes.planes; ++plane) {
    if (to->bytes == 2) {
      copy_codes(sizes.rows, sizes.columns, row_of(*to, plane, 0), to->stride[1], to->stride[2],
                 row_of(*from, plane, 0), from->stride[1], from->stride[2]);
      continue;
    }
    for (int64_t row = 0; row < sizes.rows; ++row) {
      for (int64_t column = 0; column < sizes.columns; ++column)
        write(*to, plane, row, column, read(*from, plane, row, column));
    }
  }
}

}  // namespace sfjit::helpers::SFJIT_ISA
