// The helpers for Cortex-M, an element at a time. The passes call no others there.
#include "runtime/builtins/common.hpp"

namespace sfjit::builtins::SFJIT_ISA {
namespace {

/// One body serves every type, to keep the code small.
int64_t element_of(const sf_view& view, int at) {
  return with_element_type(view.bytes,
                           [&]<class T>(T) -> int64_t { return row_of<T>(view, 0, 0)[at]; });
}

int code_at(const int16_t* code) { return max<int>(*code, -SF16_MAX); }

int saturating_add(int a, int b, bool& clamped) {
  const int sum = a + b;
  if (__builtin_expect(abs(sum) <= SF16_MAX, 1)) return sum;
  clamped = true;
  return sum < 0 ? -SF16_MAX : SF16_MAX;
}

/// Sizes and strides fit a register here.
struct Matrix {
  const int16_t* data;
  int row_step, step;

  explicit Matrix(const sf_view& view, int plane = 0)
      : data(row_of(view, plane, 0)), row_step(view.stride[1]), step(view.stride[2]) {}
  const int16_t* at(int row, int column) const { return data + row * row_step + column * step; }
};

}  // namespace

int sf_check_offsets(sf_context* cx, int64_t op, int64_t size, int64_t count,
                     const sf_view* offsets, const sf_view* live) {
  for (int at = 0; at < static_cast<int>(count); ++at) {
    const int64_t offset = element_of(*offsets, at);
    if (sf_outside(offset, size) != 0 && (!live || row_of(*live, 0, 0)[at] != 0))
      return sf_trap(cx, op, offset);
  }
  return SF_DONE;
}

int sf_gather(sf_context* cx, int64_t op, const sf_view* memory, int64_t size, int64_t count,
              const sf_view* offsets, const sf_view* result) {
  return with_element_type(memory->bytes, [&]<class T>(T) -> int {
    for (int at = 0; at < static_cast<int>(count); ++at) {
      const int64_t offset = element_of(*offsets, at);
      if (sf_outside(offset, size) != 0) return sf_trap(cx, op, offset);
      row_of<T>(*result, 0, 0)[at] = row_of<T>(*memory, 0, 0)[offset];
    }
    return SF_DONE;
  });
}

void sf_sum(sf_context* cx, const int64_t* shape, const sf_view* result, const sf_view* input,
            int counts) {
  const int planes = shape[0], rows = shape[1], columns = shape[2];
  int16_t* out = row_of(*result, 0, 0);
  int saturated = 0;
  for (int plane = 0; plane < planes; ++plane) {
    const Matrix codes(*input, plane);
    for (int row = 0; row < rows; ++row) {
      int total = 0;
      bool clamped = false;
      for (int column = 0; column < columns; ++column)
        total = saturating_add(total, code_at(codes.at(row, column)), clamped);
      *out++ = total;
      saturated += clamped ? 1 : 0;
    }
  }
  if (counts != 0) cx->events.saturated += saturated;
}

void sf_dot(sf_context* cx, const int64_t* mnk, const sf_view* result, const sf_view* a,
            const sf_view* b, const sf_view* start, const sf_view* live, int counts,
            const sf_view*) {
  const int rows = mnk[0], columns = mnk[1], depth = mnk[2];
  const Matrix left(*a), right(*b), starts(*start);
  for (int at = 0; at < rows * columns; ++at) {
    const int row = at / columns, column = at % columns;
    int total = code_at(starts.at(row, column));
    bool clamped = false, lost = false;
    for (int k = 0; k < depth; ++k) {
      const int exact = code_at(left.at(row, k)) * code_at(right.at(k, column)),
                product = exact / 32768;
      if (product == 0 && exact != 0) lost = true;
      total = saturating_add(total, product, clamped);
    }
    row_of(*result, 0, 0)[at] = total;
    if (counts == 0 || (live && row_of(*live, 0, 0)[at] == 0)) continue;
    cx->events.saturated += clamped ? 1 : 0;
    cx->events.underflow += lost ? 1 : 0;
  }
}

void sf_scan(sf_context* cx, const int64_t* shape, const sf_view* tile, int saturates, int counts) {
  const int planes = shape[0], columns = shape[2], plane = static_cast<int>(shape[1]) * columns;
  int saturated = 0;
  with_element_type(tile->bytes, [&]<class T>(T) {
    T* const ints = row_of<T>(*tile, 0, 0);
    for (int first = 0; first < planes * plane; first += plane) {
      for (int at = first + columns; at < first + plane; ++at) {
        const T before = ints[at - columns];
        bool clamped = false;
        ints[at] = saturates != 0 ? saturating_add(before, ints[at], clamped) : before + ints[at];
        saturated += clamped ? 1 : 0;
      }
    }
  });
  if (counts != 0) cx->events.saturated += saturated;
}

}  // namespace sfjit::builtins::SFJIT_ISA
