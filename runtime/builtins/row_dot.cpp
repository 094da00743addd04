// The dot with few columns, in vectors along its depth. Where the magnitudes of an output's
// products cannot add up to the limit, no step clamps and they may be summed in any order.
#include "runtime/builtins/simd.hpp"

namespace sfjit::builtins::SFJIT_ISA {
namespace {

using Codes = WidestCodes;
constexpr int64_t width = lanes<Codes>;

/// A column of b, split for the product, and followed by zeros up to a whole vector.
class Column {
 public:
  Column(const int16_t* codes, int64_t step, int64_t depth, int16_t* workspace)
      : packed_(workspace), depth_(depth) {
    for (int64_t k = 0; k < depth; k += width) {
      // The last vector moves back, and takes as zeros the codes that it would repeat.
      const int64_t first = min(k, depth - width);
      Codes b = canonical(load<Codes>(codes + first * step, step, width));
      for (int64_t lane = 0; lane < k - first; ++lane) b[lane] = 0;
      store<Codes>(packed_ + 3 * k, as_multiplier(magnitude(b)));
      store<Codes>(packed_ + 3 * k + width, (b >> 15) - (b > 0));
      store<Codes>(packed_ + 3 * k + 2 * width, -(b != 0));
    }
  }

  /// Visits each vector of products with some rows, their magnitudes, and which of them
  /// underflowed.
  template <int64_t Rows, class Visit>
  void multiply(const int16_t* rows, int64_t row_step, Visit visit) const {
    const auto step = [&](int64_t k, int64_t first) {
      const int16_t* const packed = packed_ + 3 * k;
      const Codes multipliers = load<Codes>(packed), signs = load<Codes>(packed + width),
                  nonzero = load<Codes>(packed + 2 * width);
      for (int64_t r = 0; r < Rows; ++r) {
        const int16_t* const from = rows + r * row_step + first;
        // The next dot is likely to go on along these rows, which lie too far apart to be foreseen.
        __builtin_prefetch(from + depth_);
        const Codes a = canonical(load<Codes>(from)), a_size = magnitude(a),
                    size = product_magnitude(a_size, multipliers);
        visit(r, k, times_sign(with_sign_of(size, a), signs), size,
              unsigned_sub(minimum(a_size, nonzero), size));
      }
    };
    int64_t k = 0;
    for (; k + width <= depth_; k += width) step(k, k);
    if (k < depth_) step(k, depth_ - width);
  }

 private:
  /// For a magnitude that is 0 where `code` is.
  static Codes with_sign_of(Codes size, Codes code) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
    return times_sign(size, code);
#else
    return code < 0 ? -size : size;
#endif
  }

  int16_t* packed_;
  int64_t depth_;
};

/// The sums of the lanes of two vectors.
Vector<int32_t, 2> sum_both(Codes a, Codes b) {
  using Ints = Vector<int32_t, 4>;
  const Codes ones = splat<Codes>(1);
  const Pairs<Codes> pairs = multiply_pairs(a, ones), others = multiply_pairs(b, ones);
  Ints first{}, second{};
  for (int64_t part = 0; part < width / 8; ++part) {
    first += reinterpret_cast<const Ints*>(&pairs)[part];
    second += reinterpret_cast<const Ints*>(&others)[part];
  }
  const Ints mixed = __builtin_shufflevector(first, second, 0, 4, 1, 5) +
                     __builtin_shufflevector(first, second, 2, 6, 3, 7);
  return __builtin_shufflevector(mixed, mixed, 0, 1) + __builtin_shufflevector(mixed, mixed, 2, 3);
}

struct Outputs {
  sf_context* cx;
  const sf_view a, start;
  int16_t *result, *products;
  const int16_t* live;
  int64_t columns, padded_depth;
  sf16_events events{};

  template <int64_t Rows>
  void compute(const Column& packed, int64_t row, int64_t column) {
    Codes sums[Rows] = {}, reach[Rows] = {}, lost[Rows] = {};
    packed.multiply<Rows>(row_of(a, 0, row), a.stride[1],
                          [&](int64_t r, int64_t, Codes product, Codes size, Codes underflows) {
                            sums[r] += product;
                            reach[r] = saturating_add(reach[r], size);
                            lost[r] |= underflows;
                          });
#pragma GCC unroll 2
    for (int64_t r = 0; r < Rows; ++r) {
      const int64_t first = sf16_read(row_of(start, 0, row + r)[column * start.stride[2]]),
                    at = (row + r) * columns + column;
      const auto totals = sum_both(sums[r], reach[r]);
      const bool counts = !live || live[at] != 0;
      events.underflow += counts && count_nonzero(lost[r]) != 0 ? 1 : 0;
      const bool is_bounded = sf_int_abs(first) + totals[1] < SF16_MAX;
      result[at] = is_bounded ? static_cast<int16_t>(first + totals[0])
                              : in_order(packed, row + r, first, counts);
    }
  }

  [[gnu::noinline]] int16_t in_order(const Column& packed, int64_t row, int64_t first,
                                     bool counts) {
    record(cx, Route::clamped_row_dot);
    packed.multiply<1>(row_of(a, 0, row), 0, [&](int64_t, int64_t k, Codes product, Codes, Codes) {
      store(products + k, product);
    });
    bool clamped = false;
    const int16_t total = sum_in_order(cx, first, products, padded_depth, 1, clamped);
    events.saturated += counts && clamped ? 1 : 0;
    return total;
  }
};

}  // namespace

sf16_events dot_by_rows(sf_context* cx, const Sizes& mnk, int16_t* result, const sf_view& a,
                        const sf_view& b, const sf_view& start, const int16_t* live,
                        int16_t* workspace) {
  const int64_t rows = mnk.planes, columns = mnk.rows, depth = mnk.columns;
  const int64_t padded = (depth + width - 1) / width * width;
  Outputs outputs{cx, a, start, result, workspace + 3 * padded, live, columns, padded};
  record(cx, Route::bounded_row_dot);
  for (int64_t column = 0; column < columns; ++column) {
    const Column packed(row_of(b, 0, 0) + column * b.stride[2], b.stride[1], depth, workspace);
    for (int64_t row = 0; row + 1 < rows; row += 2) outputs.compute<2>(packed, row, column);
    if (rows % 2 != 0) outputs.compute<1>(packed, rows - 1, column);
  }
  return outputs.events;
}

}  // namespace sfjit::builtins::SFJIT_ISA
