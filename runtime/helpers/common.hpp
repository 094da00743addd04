// What the helpers share. All of it lives in the namespace of one instruction set, SFJIT_ISA: an
// inline function outside it could reach the rest of the library with instructions that the host
// lacks. For the same reason the helpers keep to the smallest templates of the standard library.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "runtime/abi.hpp"
#include "runtime/helpers/routes.hpp"

namespace sfjit::helpers::SFJIT_ISA {

SF_HELPERS(SF_DECLARE)

using std::int16_t;
using std::int64_t;

struct Sizes {
  int64_t planes, rows, columns;

  explicit Sizes(sf_shape shape)
      : planes(static_cast<int64_t>(shape >> 32)),
        rows(static_cast<int64_t>(shape >> 16 & 0xFFFF)),
        columns(static_cast<int64_t>(shape & 0xFFFF)) {}

  int64_t operator[](int axis) const { return axis == 0 ? planes : axis == 1 ? rows : columns; }
};

/// The view of a tile with no gaps. Its strides are 0 along axes of size 1, so it broadcasts.
inline sf_view dense_view(const int16_t* data, sf_shape shape) {
  const Sizes sizes(shape);
  return {const_cast<int16_t*>(data),
          2,
          {sizes.planes > 1 ? sizes.rows * sizes.columns : 0, sizes.rows > 1 ? sizes.columns : 0,
           sizes.columns > 1 ? 1 : 0}};
}

template <class T = int16_t>
T* row_of(const sf_view& view, int64_t plane, int64_t row) {
  return static_cast<T*>(view.data) + plane * view.stride[0] + row * view.stride[1];
}

/// Calls `visit` with a zero of the view's element type.
template <class Visit>
decltype(auto) with_element_type(const sf_view& view, Visit visit) {
  if (view.bytes == 2) return visit(int16_t{});
  if (view.bytes == 4) return visit(std::int32_t{});
  return visit(int64_t{});
}

inline int64_t read(const sf_view& view, int64_t plane, int64_t row, int64_t column) {
  return with_element_type(view, [&]<class T>(T) -> int64_t {
    return row_of<T>(view, plane, row)[column * view.stride[2]];
  });
}

inline void write(const sf_view& view, int64_t plane, int64_t row, int64_t column, int64_t value) {
  with_element_type(view, [&]<class T>(T) {
    row_of<T>(view, plane, row)[column * view.stride[2]] = static_cast<T>(value);
  });
}

inline void record(sf_context* cx, Route route) { cx->paths |= 1U << static_cast<unsigned>(route); }

/// Copies a matrix of codes, whose strides are given as (row, column), with the columns of `to`
/// or of `from` adjacent where possible.
void copy_codes(int64_t rows, int64_t columns, int16_t* to, int64_t to_row, int64_t to_column,
                const int16_t* from, int64_t from_row, int64_t from_column);

}  // namespace sfjit::helpers::SFJIT_ISA
