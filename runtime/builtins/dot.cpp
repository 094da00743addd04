// The dot, a few rows by one vector of columns at a time.
//
// Each operand is split beforehand into its magnitude and its sign. A step is then the magnitudes'
// product, times b's signs, their opposites or zeros, as a's sign has chosen. Where a row's
// products cannot add up to the limit, its steps need no clamp.
//
// An output underflowed if its least magnitude is 0. So that a zero factor does not count, it is
// given a large magnitude, which its sign then cancels. If b's code is 1 or -1, every product
// truncates to 0, so those are packed as zeros too, and listed: they underflow with any a but 0.
#include "runtime/builtins/transpose.hpp"

namespace sfjit::builtins::SFJIT_ISA {
namespace {

template <class Codes>
class Product {
 public:
  Product(sf_context* cx, const Sizes& mnk, int16_t* result, const sf_view& start,
          int16_t* workspace, const DotWorkspace& layout)
      : cx_(cx),
        rows_(mnk.planes),
        columns_(mnk.rows),
        depth_(mnk.columns),
        result_(result),
        start_(start),
        panel_(workspace + layout.panel),
        unit_lanes_(workspace + layout.unit_lanes),
        doubled_(workspace + layout.doubled),
        row_weights_(reinterpret_cast<int32_t*>(workspace + layout.row_weights)),
        choices_(workspace + layout.choices),
        unit_steps_(workspace + layout.unit_steps) {}

  /// Counts the events of the outputs that `live` marks, or of all if it is null.
  sf16_events run(const sf_view& a, const sf_view& b, const int16_t* live) {
    constexpr int64_t rows_at_once = 4;
    live_ = live;
    with_vector_for(depth_, [&]<class Part>(Part) { pack_rows<Part>(a); });
    for (column_ = 0; column_ < columns_; column_ += width) {
      pack_panel(b);
      int64_t row = 0;
      for (; row + rows_at_once <= rows_; row += rows_at_once) multiply<rows_at_once>(row);
      for (; row < rows_; ++row) multiply<1>(row);
    }
    return events_;
  }

 private:
  static constexpr int64_t width = lanes<Codes>;
  // The panel holds four vectors for each k.
  static constexpr int16_t magnitudes = 0, signs = width, opposites = 2 * width,
                           zeros = signs | opposites;
  static constexpr int64_t step_size = DotWorkspace::vectors_in_a_step * width;

  int64_t count() const { return min(width, columns_ - column_); }

  template <class Part>
  void pack_rows(const sf_view& a) {
    constexpr int64_t rows_ahead = 6;
    const int64_t depth = depth_, step = a.stride[2];
    for (int64_t row = 0; row < rows_; ++row) {
      const int16_t *const from = row_of(a, 0, row), *const ahead = row_of(a, 0, row + rows_ahead);
      int16_t *const doubled = doubled_ + 2 * row * depth, *const choices = choices_ + row * depth;
      Part weights{};
      // The rows are short and far apart, which the processor does not foresee.
      __builtin_prefetch(ahead);
      for (int64_t k = 0; k < depth; k += lanes<Part>) {
        __builtin_prefetch(ahead + (k + lanes<Part> - 1) * step);
        const Part codes =
            canonical(load<Part>(from + k * step, step, min(lanes<Part>, depth - k)));
        const Part size = magnitude(codes), twice = as_multiplier(size) | (codes == 0);
        store_parts(doubled + 2 * k, 2 * block, interleave_low(twice, twice));
        store_parts(doubled + 2 * k + block, 2 * block, interleave_high(twice, twice));
        store<Part>(choices + k, ((codes >= 0) & signs) | ((codes <= 0) & opposites));
        weights = add_to_pairs(weights, size);
      }
      row_weights_[row] = sum_of_pairs(weights);
    }
  }

  void pack_panel(const sf_view& b) {
    int16_t *const panel = panel_, *const unit_lanes = unit_lanes_;
    const int16_t* from = row_of(b, 0, 0) + column_ * b.stride[2];
    const int64_t depth = depth_;
    int64_t step = b.stride[1], units = 0;
    if (count() < width || b.stride[2] != 1) {
      for (int64_t k = 0; k < depth; ++k) store(panel + k * step_size, Codes{});
      copy_codes(depth, count(), panel, step_size, 1, from, step, b.stride[2]);
      from = panel;
      step = step_size;
    }
    Codes largest{};
    for (int64_t k = 0; k < depth; ++k) {
      const Codes codes = canonical(load<Codes>(from + k * step)), size = magnitude(codes);
      const Codes is_unit = size == 1, sign = (size > 1) & (codes >> 15 | 1);
      int16_t* const packed = panel + k * step_size;
      store<Codes>(packed + magnitudes, size > 1 ? size : splat<Codes>(INT16_MIN));
      store(packed + signs, sign);
      store(packed + opposites, -sign);
      store(packed + zeros, Codes{});
      if (count_nonzero(is_unit) != 0) {
        record(cx_, Route::unit_factors);
        store(unit_lanes + units * width, is_unit);
        unit_steps_[units++] = static_cast<int16_t>(k);
      }
      largest = maximum(largest, size);
    }
    units_ = units;
    largest_in_panel_ = greatest_lane(largest);
  }

  template <int64_t Rows>
  void multiply(int64_t first) {
    Codes starts[Rows], at_risk{};
    for (int64_t r = 0; r < Rows; ++r) {
      starts[r] = canonical(load<Codes>(row_of(start_, 0, first + r) + column_ * start_.stride[2],
                                        start_.stride[2], count()));
      const int64_t reach = row_weights_[first + r] * largest_in_panel_ >> 15;
      at_risk |= magnitude(starts[r]) > static_cast<int16_t>(max<int64_t>(SF16_MAX - reach, -1));
    }
    if (count_nonzero(at_risk) == 0) {
      record(cx_, Route::bounded_dot);
      return accumulate<Rows, false>(first, starts);
    }
    record(cx_, Route::clamped_dot);
    // Clamping takes a third register for each row, and only AVX-512 has enough for four.
    constexpr int64_t together = width == 32 || Rows == 1 ? Rows : 2;
    for (int64_t r = 0; r < Rows; r += together) accumulate<together, true>(first + r, starts + r);
  }

  /// Not inlined, or its sums would have to share the registers with its callers' values.
  template <int64_t Rows, bool Clamp>
  [[gnu::noinline]] void accumulate(int64_t first, const Codes* starts) {
    Codes totals[Rows], clamped[Rows] = {}, least[Rows];
    for (int64_t r = 0; r < Rows; ++r) {
      totals[r] = starts[r];
      least[r] = splat<Codes>(1);
    }
    const int16_t* packed = panel_;
    for (int64_t k = 0; k < depth_; ++k, packed += step_size) {
      const Codes b_size = load<Codes>(packed + magnitudes);
      for (int64_t r = 0; r < Rows; ++r) {
        const int64_t at = (first + r) * depth_ + k;
        const Codes size = product_magnitude(repeat_pair<Codes>(doubled_ + 2 * at), b_size);
        const Codes product = times_sign(size, load<Codes>(packed + choices_[at]));
        least[r] = lesser_magnitude(least[r], size);
        totals[r] = Clamp ? clamped_add(totals[r], product, clamped[r]) : totals[r] + product;
      }
    }
    for (int64_t unit = 0; unit < units_; ++unit) {
      for (int64_t r = 0; r < Rows; ++r) {
        if (choices_[(first + r) * depth_ + unit_steps_[unit]] != zeros)
          least[r] &= ~load<Codes>(unit_lanes_ + unit * width);
      }
    }
    // Lanes past the last column hold zeros, which raise no event.
    const int64_t columns = count();
    int64_t saturated = 0, underflow = 0;
    for (int64_t r = 0; r < Rows; ++r) {
      const int64_t at = (first + r) * columns_ + column_;
      const Codes live = live_ ? load<Codes>(live_ + at, 1, columns) : splat<Codes>(-1);
      store(result_ + at, totals[r], columns);
      saturated += count_nonzero(clamped[r] & live);
      underflow += count_nonzero(Codes(least[r] == 0) & live);
    }
    events_.saturated += saturated;
    events_.underflow += underflow;
  }

  sf_context* cx_;
  int64_t rows_, columns_, depth_;
  int16_t* result_;
  const sf_view& start_;
  int16_t* panel_;
  int16_t* unit_lanes_;   // for each of `unit_steps_`, the lanes in which b is one code
  int16_t* doubled_;      // each multiplier twice, since x86 loads and repeats 32 bits at once
  int32_t* row_weights_;  // the sum of each row's magnitudes
  int16_t* choices_;      // for each a: `signs`, `opposites` or `zeros`
  int16_t* unit_steps_;
  const int16_t* live_ = nullptr;
  int64_t column_ = 0, largest_in_panel_ = 0, units_ = 0;
  sf16_events events_{};
};

}  // namespace

void sf_dot(sf_context* cx, const int64_t* mnk, const sf_view* result, const sf_view* a,
            const sf_view* b, const sf_view* start, const sf_view* live, int counts,
            const sf_view* workspace) {
  constexpr int64_t few_columns = 4, least_depth = 32;
  const Sizes sizes(mnk);
  const int16_t* const marks = live ? row_of(*live, 0, 0) : nullptr;
  int16_t* const out = row_of(*result, 0, 0);
  sf16_events events{};
  if (sizes.rows <= few_columns && sizes.columns >= least_depth && a->stride[2] == 1) {
    events = dot_by_rows(cx, sizes, out, *a, *b, *start, marks, row_of(*workspace, 0, 0));
  } else {
    with_vector_for(sizes.rows, [&]<class Codes>(Codes) {
      const DotWorkspace layout{sizes.planes, sizes.columns, lanes<Codes>};
      events = Product<Codes>(cx, sizes, out, *start, row_of(*workspace, 0, 0), layout)
                   .run(*a, *b, marks);
    });
  }
  if (counts == 0) return;
  cx->events.saturated += events.saturated;
  cx->events.underflow += events.underflow;
}

}  // namespace sfjit::builtins::SFJIT_ISA
