// The exact matrix product of ints, some rows by one vector of columns at a time. Two steps of the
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
  using Unsigned = Vector<uint32_t, lanes<Codes> / 2>;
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
      low = min(low, elements[at]);
      high = max(high, elements[at]);
    }
  }
  return max<int64_t>(-low, high);
}

/// Where the parts of a factor are packed: in the workspace, or the first few where they are kept.
class Packings {
 public:
  Packings(int16_t* workspace, const sf_view* kept, int64_t room, int64_t lines)
      : workspace_(workspace),
        kept_(room > 0 ? row_of(*kept, 0, 0) : nullptr),
        room_(room),
        layout_{lines} {}

  struct Part {
    const int16_t* elements;
    int64_t squares;
  };

  /// `pack` fills a place, and returns its bound on the squares. Parts come in order.
  template <class Pack>
  Part get(int64_t part, Pack pack) const {
    if (part >= room_) return {workspace_, pack(workspace_)};
    int16_t *const header = kept_ + layout_.size(part), *const elements =
                                                            header + KeptPacking::header;
    int64_t squares = 0;
    if (int16_t& ready = kept_[0]; part == ready) {
      squares = pack(elements);
      copy_bytes(header, &squares, sizeof squares);
      ++ready;
    }
    copy_bytes(&squares, header, sizeof squares);
    return {elements, squares};
  }

 private:
  int16_t *workspace_, *kept_;
  int64_t room_;
  KeptPacking layout_;
};

/// Adds up products of 16-bit matrices.
template <class Codes>
class IntProduct {
 public:
  IntProduct(sf_context* cx, const Sizes& mnk, const Totals& totals, const Packings& of_a,
             const Packings& of_b, int16_t* byte_panels)
      : cx_(cx),
        rows_(mnk.planes),
        columns_(mnk.rows),
        totals_(totals),
        of_a_(of_a),
        of_b_(of_b),
        byte_panels_(byte_panels) {}

  bool is_narrow() const { return mode_ <= Mode::further_narrow; }

  /// Adds the product of one part, of up to `packed_depth` steps, shifted left.
  void add(const Factor& a, const Factor& b, int64_t part, int64_t count, int shift) {
    const int64_t even = count + count % 2;
    const auto [rows, row_squares] =
        of_a_.get(part, [&](int16_t* to) { return pack_rows(to, a, count); });
    const auto [panels, column_squares] =
        of_b_.get(part, [&](int16_t* to) { return pack_panels(to, b, count); });
    left_ = rows;
    panels_ = panels;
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
    const bool may_suit =
        bounds_sums(row_squares, column_squares, INT32_MAX * even / shortest_stretch);
    const int64_t stretch = may_suit ? longest_stretch(count) : 0;
    if (stretch < min(shortest_stretch, even)) return add_bytes(even, shift);
    for (int64_t k = 0; k < even; k += stretch) add_stretch(k, min(even, k + stretch), shift);
  }

 private:
  static constexpr int64_t width = lanes<Codes>, rows_ahead = 4;

  /// By the greatest of all the products.
  int64_t longest_stretch(int64_t count) const {
    const int64_t panels = (columns_ + width - 1) / width;
    const int64_t largest =
        greatest_magnitude(left_, rows_, packed_depth, count) *
        greatest_magnitude(panels_, panels, width * packed_depth, width * (count + count % 2));
    return INT32_MAX / (2 * max<int64_t>(largest, 1)) * 2;
  }

  /// Returns a bound on any row's sum of squares.
  int64_t pack_rows(int16_t* to, const Factor a, int64_t count) const {
    constexpr int64_t widest = lanes<WidestCodes>;
    const int16_t* from = row_of(a, 0, 0);
    int64_t step = a.stride[0], most = 0;
    if (a.stride[2] != 1) {
      copy_codes(rows_, count, to, packed_depth, 1, from, step, a.stride[2]);
      from = to;
      step = packed_depth;
    }

    for (const int16_t* const end = to + rows_ * packed_depth; to != end;
         to += packed_depth, from += step) {
      Pairs<WidestCodes> squares{};
      const auto pack = [&](int64_t at, WidestCodes elements) {
        store(to + at, a.read(elements));
        squares += squares_of_pairs(a.read(elements));
      };
      int64_t at = 0;
#pragma GCC unroll 4
      for (; at < count - count % widest; at += widest) {
        __builtin_prefetch(from + rows_ahead * step + at);
        pack(at, load<WidestCodes>(from + at));
      }
      if (at < count) pack(at, load<WidestCodes>(from + at, 1, count - at));
      most = max<int64_t>(most, sum_of_pairs(WidestCodes(squares)));
    }
    return sum_of_squares(most, count);
  }

  /// Likewise for the columns. An odd depth ends with a row of zeros, which cancels whatever
  /// follows the rows of `a`.
  int64_t pack_panels(int16_t* to, const Factor b, int64_t count) const {
    Pairs<Codes> most{};
    for (int64_t column = 0; column < columns_; column += width) {
      int16_t* const panel = to + column * packed_depth;
      const int16_t* from = row_of(b, 0, column);
      int64_t step = b.stride[2];
      if (const int64_t columns = min(width, columns_ - column);
          columns < width || b.stride[1] != 1) {
        if (columns < width) zero_bytes(panel, 2 * count * width);
        copy_codes(count, columns, panel, width, 1, from, step, b.stride[1]);
        from = panel;
        step = width;
      }
      Pairs<Codes> squares[2] = {};
      const auto pack = [&](int64_t k, Codes upper, Codes lower) {
        const Codes halves[2] = {zip<0>(upper, lower), zip<1>(upper, lower)};
        for (int half = 0; half < 2; ++half) {
          store(panel + (k + half) * width, halves[half]);
          squares[half] += squares_of_pairs(halves[half]);
        }
      };
      const auto row = [&](int64_t k) {
        __builtin_prefetch(from + k * step + 2 * widest_vector, 0, 2);
        return b.read(load<Codes>(from + k * step));
      };
      for (int64_t k = 0; k < count - 1; k += 2) pack(k, row(k), row(k + 1));
      if (count % 2 != 0) pack(count - 1, row(count - 1), Codes{});
      for (const Pairs<Codes>& each : squares) most = each > most ? each : most;
    }
    int32_t greatest = 0;
    for (int64_t lane = 0; lane < width / 2; ++lane) greatest = max(greatest, +most[lane]);
    return sum_of_squares(greatest, count);
  }

  void add_stretch(int64_t first, int64_t stop, int shift) {
    for (int64_t column = 0; column < columns_; column += width)
      multiply({mode_, panels_ + column * packed_depth, column, first, stop, shift});
    mode_ = is_narrow() ? Mode::further_narrow : Mode::further_wide;
  }

  /// The products with a byte of `b` fit 32 bits over all of `packed_depth`.
  void add_bytes(int64_t depth, int shift) {
    record(cx_, Route::products_of_bytes);
    for (int64_t column = 0; column < columns_; column += width) {
      int16_t *const low = byte_panels_, *const high = low + width * packed_depth;
      for (int64_t at = 0; at < depth * width; at += width) {
        const Codes both = load<Codes>(panels_ + column * packed_depth + at);
        store(low + at, Codes(both & 0xFF));
        store(high + at, Codes(both >> 8));
      }
      multiply({mode_, low, column, 0, depth, shift});
      multiply({Mode::further_wide, high, column, 0, depth, shift + 8});
    }
    mode_ = Mode::further_wide;
  }

  /// One panel's share of a stretch.
  struct Pass {
    Mode mode;
    const int16_t* panel;
    int64_t column, first, stop;
    int shift;
  };

  /// Six rows fill the registers of SSE2 and AVX2, and nearly those of NEON. What is left goes in
  /// smaller groups.
  template <int64_t rows = 6>
  [[gnu::noinline]] void multiply(const Pass pass, int64_t row = 0) const {
    const Totals totals = totals_;  // a copy, which no store below can change
    for (; row + rows <= rows_; row += rows) {
      const int16_t* const left = left_ + row * packed_depth;
      PairSums<Codes> sums[rows][2];
#pragma GCC unroll 2
      for (int64_t k = pass.first; k < pass.stop; k += 2) {
        const Codes lower = load<Codes>(pass.panel + k * width),
                    upper = load<Codes>(pass.panel + (k + 1) * width);
        for (int64_t r = 0; r < rows; ++r) {
          const Codes pair = repeat_pair<Codes>(left + r * packed_depth + k);
          sums[r][0].add(pair, lower);
          sums[r][1].add(pair, upper);
        }
      }
      totals.put(pass.mode, row, pass.column, sums, columns_ - pass.column, pass.shift);
    }
    if constexpr (rows > 1) {
      if (row < rows_) multiply<max<int64_t>(rows - 2, 1)>(pass, row);
    }
  }

  sf_context* cx_;
  int64_t rows_, columns_;
  Totals totals_;
  Packings of_a_, of_b_;
  int16_t* byte_panels_;
  const int16_t *left_ = nullptr, *panels_ = nullptr;  // of the current part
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
    const int inner = abs(factor.stride[2]) <= abs(factor.stride[axis]) ? 2 : axis,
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
               const sf_view* workspace, const sf_view* kept, const int64_t* room) {
  const Sizes sizes(mnk);
  if (sizes.planes == 0) return 1;
  int16_t* const space = row_of(*workspace, 0, 0);
  const IntDotWorkspace layout{sizes.planes, sizes.rows, true};
  const bool has_kept = kept && row_of(*kept, 0, 0)[0] > 0,
             may_keep = has_kept || cx->program[0] + 1 < cx->stop;
  if (has_kept) record(cx, Route::kept_packing);
  bool is_narrow = true;
  with_vector_for(sizes.rows, [&]<class Codes>(Codes) {
    IntProduct<Codes> product(cx, sizes, {*wide, *narrow},
                              {space, kept, may_keep ? room[0] : 0, sizes.planes},
                              {space + layout.panels, kept, may_keep ? room[1] : 0, sizes.rows},
                              space + layout.byte_panels);
    for (int64_t done = 0; done < sizes.columns && !*cx->cancelled; done += packed_depth) {
      const int64_t count = min(packed_depth, sizes.columns - done);
      const Digits left(from_step(*a, a_floor, done), 0, sizes.planes, count,
                        space + layout.a_digits),
          right(from_step(*b, b_floor, done), 1, sizes.rows, count, space + layout.b_digits);
      if (left.count() + right.count() > 2) record(cx, Route::products_of_digits);
      for (int i = 0; i < left.count(); ++i) {
        for (int j = 0; j < right.count() && i + j < IntDotWorkspace::digits_in_an_int; ++j)
          product.add(left[i], right[j], done / packed_depth, count, 16 * (i + j));
      }
    }
    is_narrow = product.is_narrow();
  });
  record(cx, is_narrow ? Route::narrow_products : Route::wide_products);
  return is_narrow ? 1 : 0;
}

}  // namespace sfjit::builtins::SFJIT_ISA
