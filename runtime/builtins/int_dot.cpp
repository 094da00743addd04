// The exact matrix product of codes, four rows by one vector of columns at a time. Two steps of the
// depth are one multiplication of pairs.
#include "runtime/builtins/exact_sums.hpp"

namespace sfjit::builtins::SFJIT_ISA {
namespace {

/// Copies codes, perhaps onto themselves, making them canonical. Returns their greatest magnitude.
int64_t canonicalize(int16_t* to, const int16_t* from, int64_t count) {
  constexpr int64_t width = lanes<WidestCodes>;
  WidestCodes largest{};
  for (int64_t next = 0; next < count; next += width) {
    const int64_t at = std::max<int64_t>(0, std::min(next, count - width)),
                  part = std::min(width, count);
    const auto codes = canonical(load<WidestCodes>(from + at, 1, part));
    store(to + at, codes, part);
    largest = maximum(largest, magnitude(codes));
  }
  return greatest_lane(largest);
}

template <class Codes>
class IntProduct {
 public:
  IntProduct(const Sizes& mnk, const Totals& totals, int16_t* workspace)
      : rows_(mnk.planes),
        columns_(mnk.rows),
        depth_(mnk.columns),
        totals_(totals),
        left_(workspace),
        panels_(workspace + IntDotWorkspace{rows_, columns_}.panels) {}

  bool run(const sf_view& a, const sf_view& b) {
    auto mode = Totals::Mode::first_wide;
    for (int64_t done = 0; done == 0 || done < depth_; done += packed_depth) {
      const int64_t count = std::min<int64_t>(packed_depth, depth_ - done),
                    even = count + count % 2;
      const int64_t largest =
          std::max<int64_t>(1, pack_rows(a, done, count) * pack_panels(b, done, count));
      if (count == depth_ && largest * count <= SF_NARROW_SUM) mode = Totals::Mode::narrow;
      const int64_t stretch =
          mode == Totals::Mode::narrow ? packed_depth : INT32_MAX / (2 * largest) * 2;
      for (int64_t k = 0; k == 0 || k < even; k += stretch) {
        for (int64_t column = 0; column < columns_; column += width) {
          for (int64_t row = 0; row < rows_; row += rows_at_once)
            multiply(mode, row, column, k, std::min(even, k + stretch));
        }
        if (mode == Totals::Mode::narrow) return true;
        mode = Totals::Mode::further_wide;
      }
    }
    return false;
  }

 private:
  static constexpr int64_t width = lanes<Codes>, rows_at_once = IntDotWorkspace::rows_at_once;

  int64_t pack_rows(const sf_view& a, int64_t first, int64_t count) {
    const int16_t* from = static_cast<const int16_t*>(a.data) + first * a.stride[2];
    int64_t step = a.stride[0], largest = 0;
    if (a.stride[2] != 1) {
      copy_codes(rows_, count, left_, packed_depth, 1, from, step, a.stride[2]);
      from = left_;
      step = packed_depth;
    }
    for (int64_t row = 0; row < rows_; ++row)
      largest =
          std::max(largest, canonicalize(left_ + row * packed_depth, from + row * step, count));
    return largest;
  }

  /// An odd depth ends with a row of zeros, which cancels whatever follows the rows of a.
  int64_t pack_panels(const sf_view& b, int64_t first, int64_t count) {
    Codes largest{};
    for (int64_t column = 0; column < columns_; column += width) {
      int16_t* const panel = panels_ + column * packed_depth;
      const int16_t* from =
          static_cast<const int16_t*>(b.data) + column * b.stride[1] + first * b.stride[2];
      int64_t step = b.stride[2];
      if (const int64_t columns = std::min(width, columns_ - column);
          columns < width || b.stride[1] != 1) {
        std::memset(panel, 0, 2 * count * width);
        copy_codes(count, columns, panel, width, 1, from, step, b.stride[1]);
        from = panel;
        step = width;
      }
      for (int64_t k = 0; k < count; k += 2) {
        const Codes upper = canonical(load<Codes>(from + k * step));
        const Codes lower = k + 1 < count ? canonical(load<Codes>(from + (k + 1) * step)) : Codes{};
        store(panel + k * width, zip<0>(upper, lower));
        store(panel + (k + 1) * width, zip<1>(upper, lower));
        largest = maximum(largest, maximum(magnitude(upper), magnitude(lower)));
      }
    }
    return greatest_lane(largest);
  }

  void multiply(Totals::Mode mode, int64_t row, int64_t column, int64_t first, int64_t stop) const {
    const int16_t *const left = left_ + row * packed_depth, *const panel =
                                                                panels_ + column * packed_depth;
    Pairs<Codes> sums[rows_at_once][2] = {};
    for (int64_t k = first; k < stop; k += 2) {
      const Codes lower = load<Codes>(panel + k * width),
                  upper = load<Codes>(panel + (k + 1) * width);
      for (int64_t r = 0; r < rows_at_once; ++r) {
        const Codes pair = repeat_pair<Codes>(left + r * packed_depth + k);
        sums[r][0] += multiply_pairs(pair, lower);
        sums[r][1] += multiply_pairs(pair, upper);
      }
    }
#pragma GCC unroll 4
    for (int64_t r = 0; r < rows_at_once; ++r) {
      if (row + r >= rows_) break;
      totals_.put(mode, row + r, column, sums[r], columns_ - column);
    }
  }

  int64_t rows_, columns_, depth_;
  Totals totals_;
  int16_t *left_, *panels_;
};

}  // namespace

int sf_int_dot(sf_context* cx, const int64_t* mnk, const sf_view* wide, const sf_view* narrow,
               const sf_view* a, const sf_view* b, const sf_view* workspace) {
  const Sizes sizes(mnk);
  bool is_narrow = true;
  if (sizes.planes == 0) return 1;
  with_vector_for(sizes.rows, [&]<class Codes>(Codes) {
    is_narrow = IntProduct<Codes>(sizes, {*wide, *narrow}, row_of(*workspace, 0, 0)).run(*a, *b);
  });
  record(cx, is_narrow ? Route::narrow_products : Route::wide_products);
  return is_narrow ? 1 : 0;
}

}  // namespace sfjit::builtins::SFJIT_ISA
