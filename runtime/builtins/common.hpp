// What the helpers share. All of it lives in the namespace of one instruction set, SFJIT_ISA: an
// inline function outside it could reach the rest of a program with instructions that the host
// lacks.
#pragma once

#include "runtime/builtins/abi.hpp"
#include "runtime/builtins/freestanding.hpp"
#include "runtime/builtins/routes.hpp"

namespace sfjit::builtins::SFJIT_ISA {

SF_HELPERS(SF_DECLARE)

struct Sizes {
  int64_t planes, rows, columns;

  explicit Sizes(const int64_t* sizes) : planes(sizes[0]), rows(sizes[1]), columns(sizes[2]) {}
};

template <class T = int16_t>
T* row_of(const sf_view& view, int64_t plane, int64_t row) {
  return static_cast<T*>(view.data) + plane * view.stride[0] + row * view.stride[1];
}

/// Calls `visit` with a zero of the integer type of this size.
template <class Visit>
decltype(auto) with_element_type(int64_t bytes, Visit visit) {
  if (bytes == 2) return visit(int16_t{});
  if (bytes == 4) return visit(int32_t{});
  return visit(int64_t{});
}

inline void record(sf_context* cx, Route route) {
  cx->routes |= 1U << static_cast<unsigned>(route);
}

/// Copies a matrix of codes, whose strides are given as (row, column), with the columns of `to`
/// or of `from` adjacent where possible.
void copy_codes(int64_t rows, int64_t columns, int16_t* to, int64_t to_row, int64_t to_column,
                const int16_t* from, int64_t from_row, int64_t from_column);

/// The saturating sum of `start` and some codes, in order. It sets `clamped` if any step was.
int16_t sum_in_order(sf_context* cx, int64_t start, const int16_t* codes, int64_t length,
                     int64_t step, bool& clamped);

/// sf_dot for few columns, where the rows of `a` are contiguous. Returns the events of live
/// outputs.
sf16_events dot_by_rows(sf_context* cx, const Sizes& mnk, int16_t* result, const sf_view& a,
                        const sf_view& b, const sf_view& start, const int16_t* live,
                        int16_t* workspace);

}  // namespace sfjit::builtins::SFJIT_ISA
