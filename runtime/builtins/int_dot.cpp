// The exact matrix product of ints, four rows by one vector of columns at a time. Two steps of the
// depth are one multiplication of 16-bit pairs, into 32-bit sums. Data that are too large for that
// are cut up: the depth into stretches, `b` into bytes, and wide ints into digits of 16 bits.
#include "runtime/builtins/exact_sums.hpp"

namespace sfjit::builtins::SFJIT_ISA {
namespace {

using Mode = Totals::Mode;

/// Sums of squares count in units of 2^8, so that those of `packed_depth` steps fit 32 bits.
constexpr int square_shift = 8;

template <class Codes>
Pairs<Codes> squares_of_pairs(Codes codes) {
  using Unsigned = Vector<std::uint32_t, lanes<Codes> / 2>;
  return Pairs<Codes>(Unsigned(multiply_pairs(codes, codes)) >> square_shift);
}

/// The most that `count` squares can be, whose pairs were rounded down to make `units`.
int64_t sum_of_squares(int64_t units, int64_t count) {
  return (units + (count + 1) / 2) << square_shift;
}

/// By Cauchy and Schwarz, no sum of products is more than the root of this product.
bool bounds_sums(__int128_t row_squares, __int128_t column_squares, __int128_t most) {
  return row_squares * column_squares <= most * most;
}

int64_t greatest_magnitude(const int16_t* elements, int64_t rows, int64_t step, int64_t count) {
  int16_t low = 0, high = 0;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t at = row * step; at < row * step + count; ++at) {
      low = std::min(low, elements[at]);
      high = std::max(high, elements[at]);
    }
  }
  return std::max<int64_t>(-low, high);
}

/// Adds up products of 16-bit matrices.
template <class Codes>
class IntProduct {
 public:
  IntProduct(sf_context* cx, const Sizes& mnk, const Totals& totals, int16_t* workspace)
      : cx_(cx),
        rows_(mnk.planes),
        columns_(mnk.rows),
        totals_(totals),
        left_(workspace),
        panels_(workspace + IntDotWorkspace{rows_, columns_, false}.panels),
        byte_panel_(workspace + IntDotWorkspace{rows_, columns_, false}.byte_panel) {}

  bool is_narrow() const { return mode_ <= Mode::further_narrow; }

  /// Adds the product of `count` steps, up to `packed_depth`, shifted left.
  void add(const Factor& a, const Factor& b, int64_t count, int shift) {
    const int64_t even = count + count % 2;
    const int64_t row_squares = pack_rows(a, count), column_squares = pack_panels(b, count);
    if (is_narrow()) {
      all_row_squares_ += row_squares;
      all_column_squares_ += column_squares;
    }
    if (is_narrow() &&
        (shift > 0 || !bounds_sums(all_row_squares_, all_column_squares_, SF_NARROW_SUM))) {
      if (mode_ == Mode::further_narrow) totals_.widen(rows_, columns_);
      mode_ = mode_ == Mode::first_narrow ? Mode::first_wide : Mode::further_wide;
    }
    if (is_narrow() || bounds_sums(row_squares, column_squares, INT32_MAX))
      return add_stretch(0, even, shift);

    // A stretch that is shorter than this costs more in its 64-bit sums than a second pass does.
    constexpr int64_t shortest_stretch = 12;
    const int64_t largest = greatest_magnitude(left_, rows_, packed_depth, count) *
                            greatest_magnitude(panels_, (columns_ + width - 1) / width,
                                               width * packed_depth, width * even);
    const int64_t stretch = INT32_MAX / (2 * std::max<int64_t>(largest, 1)) * 2;
    if (stretch < std::min(shortest_stretch, even)) return add_bytes(even, shift);
    for (int64_t k = 0; k < even; k += stretch) add_stretch(k, std::min(even, k + stretch), shift);
  }

 private:
  static constexpr int64_t width = lanes<Codes>, rows_at_once = 4;

  /// Returns a bound on any row's sum of squares.
  int64_t pack_rows(const Factor a, int64_t count) {
    constexpr int64_t widest = lanes<WidestCodes>;
    const int16_t* from = row_of(a, 0, 0);
    int64_t step = a.stride[0], most = 0;
    if (a.stride[2] != 1) {
      copy_codes(rows_, count, left_, packed_depth, 1, from, step, a.stride[2]);
      from = left_;
      step = packed_depth;
    }
    for (int64_t row = 0; row < rows_; ++row) {
      Pairs<WidestCodes> squares{};
      const auto pack = [&](int64_t at, WidestCodes elements) {
        store(left_ + row * packed_depth + at, a.read(elements));
        squares += squares_of_pairs(a.read(elements));
      };
      int64_t at = 0;
      for (; at + widest <= count; at += widest)
        pack(at, load<WidestCodes>(from + row * step + at));
      if (at < count) pack(at, load<WidestCodes>(from + row * step + at, 1, count - at));
      most = std::max<int64_t>(most, sum_of_pairs(WidestCodes(squares)));
    }
    return sum_of_squares(most, count);
  }

  /// Likewise for the columns. An odd depth ends with a row of zeros, which cancels whatever
  /// follows the rows of `a`.
  int64_t pack_panels(const Factor b, int64_t count) {
    Pairs<Codes> most{};
    for (int64_t column = 0; column < columns_; column += width) {
      int16_t* const panel = panels_ + column * packed_depth;
      const int16_t* from = row_of(b, 0, column);
      int64_t step = b.stride[2];
      if (const int64_t columns = std::min(width, columns_ - column);
          columns < width || b.stride[1] != 1) {
        if (columns < width) std::memset(panel, 0, 2 * count * width);
        copy_codes(count, columns, panel, width, 1, from, step, b.stride[1]);
        from = panel;
        step = width;
      }
      Pairs<Codes> squares[2] = {};
      for (int64_t k = 0; k < count; k += 2) {
        const Codes upper = b.read(load<Codes>(from + k * step));
        const Codes lower = k + 1 < count ? b.read(load<Codes>(from + (k + 1) * step)) : Codes{};
        const Codes halves[2] = {zip<0>(upper, lower), zip<1>(upper, lower)};
        for (const int half : {0, 1}) {
          store(panel + (k + half) * width, halves[half]);
          squares[half] += squares_of_pairs(halves[half]);
        }
      }
      for (const Pairs<Codes>& each : squares) most = each > most ? each : most;
    }
    std::int32_t greatest = 0;
    for (int64_t lane = 0; lane < width / 2; ++lane) greatest = std::max(greatest, +most[lane]);
    return sum_of_squares(greatest, count);
  }

  void add_stretch(int64_t first, int64_t stop, int shift) {
    for (int64_t column = 0; column < columns_; column += width)
      add_panel(mode_, panels_ + column * packed_depth, column, first, stop, shift);
    mode_ = is_narrow() ? Mode::further_narrow : Mode::further_wide;
  }

  /// The products with a byte of `b` fit 32 bits over all of `packed_depth`.
  void add_bytes(int64_t depth, int shift) {
    record(cx_, Route::products_of_bytes);
    for (int64_t column = 0; column < columns_; column += width) {
      int16_t* const panel = panels_ + column * packed_depth;
      for (int64_t at = 0; at < depth * width; at += width) {
        const Codes both = load<Codes>(panel + at);
        store(byte_panel_ + at, Codes(both >> 8));
        store(panel + at, Codes(both & 0xFF));
      }
      add_panel(mode_, panel, column, 0, depth, shift);
      add_panel(Mode::further_wide, byte_panel_, column, 0, depth, shift + 8);
    }
    mode_ = Mode::further_wide;
  }

  [[gnu::noinline]] void add_panel(Mode mode, const int16_t* panel, int64_t column, int64_t first,
                                   int64_t stop, int shift) const {
    const Totals totals = totals_;  // a copy, which no store below can change
    const auto multiply = [&]<int64_t rows>(int64_t row) {
      const int16_t* const left = left_ + row * packed_depth;
      Pairs<Codes> sums[rows][2] = {};
      for (int64_t k = first; k < stop; k += 2) {
        const Codes lower = load<Codes>(panel + k * width),
                    upper = load<Codes>(panel + (k + 1) * width);
        for (int64_t r = 0; r < rows; ++r) {
          const Codes pair = repeat_pair<Codes>(left + r * packed_depth + k);
          sums[r][0] += multiply_pairs(pair, lower);
          sums[r][1] += multiply_pairs(pair, upper);
        }
      }
#pragma GCC unroll 4
      for (int64_t r = 0; r < rows; ++r)
        totals.put(mode, row + r, column, sums[r], columns_ - column, shift);
    };
    int64_t row = 0;
    for (; row + rows_at_once <= rows_; row += rows_at_once)
      multiply.template operator()<rows_at_once>(row);
    for (; row < rows_; ++row) multiply.template operator()<1>(row);
  }

  sf_context* cx_;
  int64_t rows_, columns_;
  Totals totals_;
  int16_t *left_, *panels_, *byte_panel_;
  Mode mode_ = Mode::first_narrow;
  __int128_t all_row_squares_ = 0, all_column_squares_ = 0;
};

/// A matrix as the sum of 16-bit ones, each worth 2^16 times the one before. There are only as
/// many as its data need.
class Digits {
 public:
  /// `axis` is the factor's own among m and n.
  Digits(const Factor& factor, int axis, int64_t lines, int64_t steps, int16_t* room)
      : first_(factor), size_(lines * steps) {
    if (factor.bytes == sizeof(int16_t)) return;
    // The digits lie as the ints do, with the shorter stride innermost.
    const int inner = std::abs(factor.stride[2]) <= std::abs(factor.stride[axis]) ? 2 : axis,
              outer = 2 + axis - inner;
    const int64_t length = inner == 2 ? steps : lines;
    first_ = {{room, sizeof(int16_t), {}}, INT16_MIN};
    first_.stride[inner] = 1;
    first_.stride[outer] = length;
    with_element_type(factor.bytes, [&]<class T>(T) {
      for (count_ = 0; count_ < IntDotWorkspace::digits_in_an_int;) {
        bool has_more = false;
        for (int64_t line = 0; line * length < size_; ++line) {
          has_more |= take(room + count_ * size_ + line * length,
                           static_cast<const T*>(factor.data) + line * factor.stride[outer],
                           factor.stride[inner], length, count_);
        }
        ++count_;
        if (!has_more) break;
      }
    });
  }

  int count() const { return count_; }
  Factor operator[](int digit) const {
    Factor one = first_;
    one.data = static_cast<int16_t*>(one.data) + digit * size_;
    return one;
  }

 private:
  /// Digits are signed, so each borrows from the next. Returns whether any int has further ones.
  template <class T>
  static bool take(int16_t* __restrict to, const T* from, int64_t step, int64_t count, int digit) {
    T rest = 0;
    if (digit == 0) {
      for (int64_t at = 0; at < count; ++at)
        rest |= from[at * step] ^ (to[at] = static_cast<int16_t>(from[at * step]));
      return rest != 0;
    }
    const int64_t borrowed = 0x8000'8000'8000 & ((int64_t{1} << 16 * digit) - 1);
    int64_t higher_rest = 0;
    for (int64_t at = 0; at < count; ++at) {
      const int64_t high = (from[at * step] + borrowed) >> 16 * digit;
      higher_rest |= high ^ (to[at] = static_cast<int16_t>(high));
    }
    return higher_rest != 0;
  }

  Factor first_;
  int64_t size_;
  int count_ = 1;
};

Factor from_step(const sf_view& view, int64_t floor, int64_t step) {
  Factor factor{view, floor};
  factor.data = static_cast<char*>(view.data) + step * view.stride[2] * view.bytes;
  return factor;
}

}  // namespace

int sf_int_dot(sf_context* cx, const int64_t* mnk, const sf_view* wide, const sf_view* narrow,
               const sf_view* a, int64_t a_floor, const sf_view* b, int64_t b_floor,
               const sf_view* workspace) {
  const Sizes sizes(mnk);
  if (sizes.planes == 0) return 1;
  int16_t* const room = row_of(*workspace, 0, 0);
  const IntDotWorkspace layout{sizes.planes, sizes.rows, true};
  bool is_narrow = true;
  with_vector_for(sizes.rows, [&]<class Codes>(Codes) {
    IntProduct<Codes> product(cx, sizes, {*wide, *narrow}, room);
    for (int64_t done = 0; done < sizes.columns; done += packed_depth) {
      const int64_t count = std::min(packed_depth, sizes.columns - done);
      const Digits left(from_step(*a, a_floor, done), 0, sizes.planes, count,
                        room + layout.a_digits),
          right(from_step(*b, b_floor, done), 1, sizes.rows, count, room + layout.b_digits);
      if (left.count() + right.count() > 2) record(cx, Route::products_of_digits);
      for (int i = 0; i < left.count(); ++i) {
        for (int j = 0; j < right.count() && i + j < IntDotWorkspace::digits_in_an_int; ++j)
          product.add(left[i], right[j], count, 16 * (i + j));
      }
    }
    is_narrow = product.is_narrow();
  });
  record(cx, is_narrow ? Route::narrow_products : Route::wide_products);
  return is_narrow ? 1 : 0;
}

}  // namespace sfjit::builtins::SFJIT_ISA
