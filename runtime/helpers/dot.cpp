// The dot, a few rows by one vector of columns at a time.
//
// Each operand is split beforehand into its magnitude and its sign. A step is then the high half
// of 2|a| * |b| with the sign of a * b, and it underflows where that sign is not 0 but the
// magnitude is. Where a row's products cannot add up to the limit, its steps need no clamp.
#include "runtime/helpers/liveness.hpp"
#include "runtime/helpers/simd.hpp"

namespace sfjit::helpers::SFJIT_ISA {
namespace {

using Pair = std::int32_t;  // one code twice, since x86 broadcasts 32 bits from memory for free

template <class Codes>
class Product {
 public:
  Product(sf_context* cx, const Sizes& mnk, int16_t* result, const sf_view& start, void* workspace)
      : cx_(cx),
        rows_(mnk.planes),
        columns_(mnk.rows),
        depth_(mnk.columns),
        result_(result),
        start_(start),
        panel_(static_cast<int16_t*>(workspace)),
        doubled_(reinterpret_cast<Pair*>(panel_ + 2 * depth_ * width)),
        signs_(doubled_ + rows_ * depth_),
        row_weights_(signs_ + rows_ * depth_) {}

  /// Room for one code for each output.
  int16_t* spare() const { return reinterpret_cast<int16_t*>(row_weights_ + rows_); }

  /// Counts the events of the outputs that `live` marks, or of all if it is null.
  sf16_events run(const sf_view& a, const sf_view& b, const int16_t* live) {
    constexpr int64_t rows_at_once = width == 32 ? 4 : 2;
    live_ = live;
    pack_rows(a);
    for (column_ = 0; column_ < columns_; column_ += width) {
      pack_panel(b);
      int64_t row = 0;
      for (; row + rows_at_once <= rows_; row += rows_at_once) block<rows_at_once>(row);
      for (; row < rows_; ++row) block<1>(row);
    }
    return events_;
  }

 private:
  static constexpr int64_t width = lanes<Codes>;

  int64_t count() const { return std::min(width, columns_ - column_); }

  void pack_rows(const sf_view& a) {
    for (int64_t row = 0; row < rows_; ++row) {
      const int16_t* __restrict const codes = row_of(a, 0, row);
      Pair* __restrict const doubled = doubled_ + row * depth_;
      Pair* __restrict const signs = signs_ + row * depth_;
      const auto pack = [&, depth = depth_](int64_t step) {
        std::int32_t weight = 0;
        for (int64_t k = 0; k < depth; ++k) {
          const std::int32_t code = codes[k * step];
          const std::uint32_t size = std::min(code < 0 ? -code : code, SF16_MAX);
          doubled[k] = static_cast<Pair>(size << 17 | size << 1);
          signs[k] = code > 0 ? 0x10001 : code >> 31;
          weight += static_cast<std::int32_t>(size);
        }
        return weight;
      };
      row_weights_[row] = a.stride[2] == 1 ? pack(1) : pack(a.stride[2]);
    }
  }

  void pack_panel(const sf_view& b) {
    Codes largest{};
    for (int64_t k = 0; k < depth_; ++k) {
      const Codes codes =
          canonical(load<Codes>(row_of(b, 0, k) + column_ * b.stride[2], b.stride[2], count()));
      store(panel_ + 2 * k * width, magnitude(codes));
      store(panel_ + (2 * k + 1) * width,
            minimum(maximum(codes, splat<Codes>(-1)), splat<Codes>(1)));
      largest = maximum(largest, magnitude(codes));
    }
    largest_in_panel_ = 0;
    for (int64_t lane = 0; lane < width; ++lane)
      largest_in_panel_ = std::max<int64_t>(largest_in_panel_, largest[lane]);
  }

  template <int64_t Rows>
  void block(int64_t first) {
    Codes totals[Rows], at_risk{};
    for (int64_t r = 0; r < Rows; ++r) {
      totals[r] = canonical(load<Codes>(row_of(start_, 0, first + r) + column_ * start_.stride[2],
                                        start_.stride[2], count()));
      const int64_t reach = row_weights_[first + r] * largest_in_panel_ >> 15;
      at_risk |=
          magnitude(totals[r]) > static_cast<int16_t>(std::max<int64_t>(SF16_MAX - reach, -1));
    }
    if (count_nonzero(at_risk) == 0) {
      record(cx_, Route::bounded_dot);
      return accumulate<Rows, false>(first, totals);
    }
    record(cx_, Route::clamped_dot);
    accumulate<Rows, true>(first, totals);
  }

  template <int64_t Rows, bool Clamp>
  void accumulate(int64_t first, Codes (&totals)[Rows]) {
    Codes clamped[Rows] = {}, vanished[Rows] = {};
    for (int64_t k = 0; k < depth_; ++k) {
      const Codes b_size = load<Codes>(panel_ + 2 * k * width),
                  b_sign = load<Codes>(panel_ + (2 * k + 1) * width);
      for (int64_t r = 0; r < Rows; ++r) {
        Codes a_doubled, a_sign;
        repeat_pair(a_doubled, doubled_[(first + r) * depth_ + k]);
        repeat_pair(a_sign, signs_[(first + r) * depth_ + k]);
        const Codes size = high_product(a_doubled, b_size), sign = times_sign(b_sign, a_sign);
        vanished[r] |= excess(b_sign & 1, size) & a_sign;
        totals[r] = Clamp ? clamped_add(totals[r], times_sign(size, sign), clamped[r])
                          : totals[r] + times_sign(size, sign);
      }
    }
    // Lanes past the last column hold zeros, which raise no event.
    for (int64_t r = 0; r < Rows; ++r) {
      const int64_t at = (first + r) * columns_ + column_;
      const Codes live = live_ ? load<Codes>(live_ + at, 1, count()) : splat<Codes>(-1);
      store(result_ + at, totals[r], count());
      events_.saturated += count_nonzero(clamped[r] & live);
      events_.underflow += count_nonzero(vanished[r] & live);
    }
  }

  sf_context* cx_;
  int64_t rows_, columns_, depth_;
  int16_t* result_;
  const sf_view& start_;
  int16_t* panel_;  // for each k, the magnitudes and then the signs of one vector of b
  Pair *doubled_, *signs_;
  std::int32_t* row_weights_;  // the sum of each row's magnitudes
  const int16_t* live_ = nullptr;
  int64_t column_ = 0, largest_in_panel_ = 0;
  sf16_events events_{};
};

}  // namespace

void sf_dot(sf_context* cx, sf_shape mnk, int16_t* result, const sf_view* a, const sf_view* b,
            const sf_view* start, const void* mask, int by_lane, void* workspace) {
  const Sizes sizes(mnk);
  const Liveness liveness(mask);
  with_vector_for(sizes.rows, [&]<class Codes>(Codes) {
    Product<Codes> product(cx, sizes, result, *start, workspace);
    const bool partly_live = by_lane != 0 && !liveness.all();
    if (partly_live) liveness.fill(SF_SHAPE(1, sizes.planes, sizes.rows), product.spare());
    const sf16_events events = product.run(*a, *b, partly_live ? product.spare() : nullptr);
    if (!partly_live && !liveness.any()) return;
    cx->events.saturated += events.saturated;
    cx->events.underflow += events.underflow;
  });
}

}  // namespace sfjit::helpers::SFJIT_ISA
