// Copies between strided views, with transposition in registers.
#include "runtime/builtins/transpose.hpp"

namespace sfjit::builtins::SFJIT_ISA {
namespace {

/// A matrix whose rows are `step` apart.
template <class T>
struct Rows {
  T* data;
  int64_t step;

  Rows at(int64_t row, int64_t column) const { return {data + row * step + column, step}; }
};

/// Eight rows of one vector each become that many rows of eight.
template <class Codes>
void spread(const Rows<int16_t>& to, const Rows<const int16_t>& from) {
  Codes rows[block];
  for (int64_t row = 0; row < block; ++row) rows[row] = load<Codes>(from.at(row, 0).data);
  transpose_parts(rows);
  for (int64_t row = 0; row < block; ++row)
    store_parts(to.at(row, 0).data, block * to.step, rows[row]);
}

/// The reverse.
template <class Codes>
void collect(const Rows<int16_t>& to, const Rows<const int16_t>& from) {
  Codes columns[block];
  load_columns(columns, from.data, from.step);
  for (int64_t row = 0; row < block; ++row) store(to.at(row, 0).data, columns[row]);
}

/// Covers a matrix with blocks of eight rows by one vector. One that would overhang moves back.
template <class Codes, class Visit>
void for_each_block(int64_t rows, int64_t columns, Visit visit) {
  for (int64_t row = 0; row < rows; row += block) {
    for (int64_t column = 0; column < columns; column += lanes<Codes>) {
      visit(min(row, rows - block), min(column, columns - lanes<Codes>));
    }
  }
}

/// `to` has `lines` rows of `length`. The side whose rows lie further apart is the one that misses
/// the cache, so it gets the whole vectors, eight rows at a time.
void transpose(int64_t lines, int64_t length, const Rows<int16_t>& to,
               const Rows<const int16_t>& from) {
  if (from.step >= to.step) {
    return with_vector_within(lines, [&]<class Codes>(Codes) {
      for_each_block<Codes>(length, lines, [&](int64_t at, int64_t line) {
        spread<Codes>(to.at(line, at), from.at(at, line));
      });
    });
  }
  with_vector_within(length, [&]<class Codes>(Codes) {
    for_each_block<Codes>(lines, length, [&](int64_t line, int64_t at) {
      collect<Codes>(to.at(line, at), from.at(at, line));
    });
  });
}

/// Rows are short, so a call to memcpy for each would cost more than the copying.
void copy_rows(int64_t rows, int64_t columns, const Rows<int16_t>& to,
               const Rows<const int16_t>& from) {
  with_vector_within(columns, [&]<class Codes>(Codes) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t next = 0; next < columns; next += lanes<Codes>) {
        const int64_t column = min(next, columns - lanes<Codes>);
        store(to.at(row, column).data, load<Codes>(from.at(row, column).data));
      }
    }
  });
}

void copy_row(int64_t count, int16_t* to, int64_t to_step, const int16_t* from, int64_t from_step) {
  const auto copy = [&](int64_t to_stride, int64_t from_stride) {
    for (int64_t at = 0; at < count; ++at) to[at * to_stride] = from[at * from_stride];
  };
  // With constant strides the compiler vectorises the common cases.
  if (to_step != 1) return copy(to_step, from_step);

  if (from_step == -1) return copy(1, -1);
  if (from_step == 2) return copy(1, 2);
  if (from_step == 3) return copy(1, 3);
  if (from_step == 4) return copy(1, 4);
  copy(1, from_step);
}

}  // namespace

void copy_codes(int64_t rows, int64_t columns, int16_t* to, int64_t to_row, int64_t to_column,
                const int16_t* from, int64_t from_row, int64_t from_column) {
  if (to_column == 1 && from_column == 1 && columns >= block)
    return copy_rows(rows, columns, {to, to_row}, {from, from_row});
  // Blocks write out of order, so they need every destination to be distinct.
  if (rows >= block && columns >= block) {
    if (to_column == 1 && from_row == 1 && from_column != 1 && to_row >= columns) {
      return transpose(rows, columns, {to, to_row}, {from, from_column});
    }
    if (to_row == 1 && from_column == 1 && to_column >= rows)
      return transpose(columns, rows, {to, to_column}, {from, from_row});
  }
  if (columns == 1) return copy_row(rows, to, to_row, from, from_row);
  for (int64_t row = 0; row < rows; ++row)
    copy_row(columns, to + row * to_row, to_column, from + row * from_row, from_column);
}

void sf_copy(sf_context*, const int64_t* sizes, const sf_view* to, const sf_view* from) {
  // The helper works on two axes, so an axis of size 1 should be the third.
  const int outer = sizes[0] > 1 && sizes[1] == 1 ? 1 : sizes[0] > 1 && sizes[2] == 1 ? 2 : 0;
  const int rows = outer == 0 ? 1 : 0, columns = outer == 2 ? 1 : 2;
  for (int64_t plane = 0; plane < sizes[outer]; ++plane) {
    copy_codes(sizes[rows], sizes[columns], row_of(*to, 0, 0) + plane * to->stride[outer],
               to->stride[rows], to->stride[columns],
               row_of(*from, 0, 0) + plane * from->stride[outer], from->stride[rows],
               from->stride[columns]);
  }
}

}  // namespace sfjit::builtins::SFJIT_ISA
