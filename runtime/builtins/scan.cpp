// Running sums along the middle axis of a tile, in place.
#include "runtime/builtins/simd.hpp"

namespace sfjit::builtins::SFJIT_ISA {
namespace {

template <class T>
void scan_row(T* row, int64_t length) {
  constexpr int64_t width = sizeof(WidestCodes) / sizeof(T);
  Vector<T, width> before{}, sums;
  int64_t at = 0;
  for (; at + width <= length; at += width) {
    copy_bytes(&sums, row + at, sizeof sums);
    sums = running_sums(sums);
    const auto own = before + sums;
    copy_bytes(row + at, &own, sizeof own);
    before += sums[width - 1];
  }
  for (T sum = before[0]; at < length; ++at) row[at] = sum += row[at];
}

int16_t add_counting(int32_t a, int32_t b, int32_t& saturated) {
  const int32_t sum = clamp(a + b, -SF16_MAX, SF16_MAX);
  saturated += sum != a + b ? 1 : 0;
  return static_cast<int16_t>(sum);
}

/// A vector whose exact sums are all codes needs no clamping. Any other goes lane by lane.
void scan_codes(int16_t* row, int64_t length, int32_t& saturated) {
  using Ints = Pairs<WidestCodes>;
  constexpr int64_t width = lanes<WidestCodes> / 2;
  using Codes = Vector<int16_t, width>;
  int32_t sum = 0;
  for (int64_t at = 0; at < length; at += width) {
    if (at + width <= length) {
      const Ints own = running_sums(__builtin_convertvector(load<Codes>(row + at), Ints));
      if (const Ints sums = own + sum;
          count_nonzero(WidestCodes(magnitude(sums) > SF16_MAX)) == 0) {
        store(row + at, __builtin_convertvector(sums, Codes));
        sum += own[width - 1];
        continue;
      }
    }
    for (int64_t lane = at; lane < min(at + width, length); ++lane)
      sum = row[lane] = add_counting(sum, row[lane], saturated);
  }
}

/// Each row gains the one before it. The compiler vectorises the loop along a row.
template <class T, class Add>
void scan_columns(T* plane, const Sizes& sizes, Add add) {
  for (int64_t row = 1; row < sizes.rows; ++row) {
    const T* const __restrict before = plane + (row - 1) * sizes.columns;
    T* const __restrict own = plane + row * sizes.columns;
    for (int64_t column = 0; column < sizes.columns; ++column)
      own[column] = static_cast<T>(add(before[column], own[column]));
  }
}

}  // namespace

void sf_scan(sf_context* cx, const int64_t* shape, const sf_view* tile, int saturates, int counts) {
  const Sizes sizes(shape);
  int32_t saturated = 0;
  for (int64_t plane = 0; plane < sizes.planes; ++plane) {
    const int64_t first = plane * sizes.rows * sizes.columns;
    if (saturates == 0) {
      with_element_type(tile->bytes, [&]<class T>(T) {
        T* const ints = row_of<T>(*tile, 0, 0) + first;
        sizes.columns == 1 ? scan_row(ints, sizes.rows)
                           : scan_columns(ints, sizes, [](T a, T b) { return a + b; });
      });
    } else if (int16_t* const codes = row_of(*tile, 0, 0) + first; sizes.columns == 1) {
      scan_codes(codes, sizes.rows, saturated);
    } else {
      scan_columns(codes, sizes,
                   [&](int16_t a, int16_t b) { return add_counting(a, b, saturated); });
    }
  }
  if (counts != 0) cx->events.saturated += saturated;
}

}  // namespace sfjit::builtins::SFJIT_ISA
