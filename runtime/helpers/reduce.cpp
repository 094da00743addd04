// Reductions along the last axis of a view.
#include <type_traits>

#include "runtime/helpers/liveness.hpp"
#include "runtime/helpers/transpose.hpp"

namespace sfjit::helpers::SFJIT_ISA {
namespace {

/// Sums a vector's worth of rows side by side. Returns how many of them saturated.
template <class Codes>
int64_t sum_rows(int16_t* result, int64_t rows, int64_t length, const int16_t* input,
                 int64_t row_step, int64_t step) {
  constexpr int64_t depth = 64, width = lanes<Codes>;
  Codes total{}, clamped{};
  const auto add = [&](Codes column) { total = clamped_add(total, canonical(column), clamped); };
  int64_t done = 0;
  if (rows == width && row_step == 1) {
    for (; done < length; ++done) add(load<Codes>(input + done * step));
  } else if (rows == width && step == 1) {
    // Each addition waits for the one before, and the next transposition fills that time.
    for (; done + block <= length; done += block) {
      Codes columns[block];
      load_columns(columns, input + done, row_step);
      for (const Codes& column : columns) add(column);
    }
  }
  alignas(64) int16_t columns[depth * width];
  if (rows < width) std::memset(columns, 0, sizeof columns);
  for (; done < length; done += depth) {
    const int64_t count = std::min(depth, length - done);
    copy_codes(count, rows, columns, width, 1, input + done * step, step, row_step);
    for (int64_t at = 0; at < count; ++at) add(load<Codes>(columns + at * width));
  }
  store(result, total, rows);
  return count_nonzero(clamped);
}

/// The exact running sum of some codes: where it ends, and how far it strays each way from 0.
struct Walk {
  int64_t end, highest, lowest;
};

constexpr int64_t walk_step = 16;

/// Each lane takes a pair of codes, and a scan across the lanes gives the sum after each pair.
Walk walk(const int16_t* codes, int64_t count) {
  using Ints = std::int32_t __attribute__((vector_size(2 * walk_step)));
  const auto larger = [](const auto& a, const auto& b) { return a > b ? a : b; };
  const auto smaller = [](const auto& a, const auto& b) { return a < b ? a : b; };
  Ints before{}, highest{}, lowest{};
  for (int64_t at = 0; at < count; at += walk_step) {
    const auto pairs = Ints(larger(load<Codes16>(codes + at), splat<Codes16>(-SF16_MAX)));
    const Ints second = pairs >> 16;
    Ints sums = (pairs << 16 >> 16) + second;
    sums += __builtin_shufflevector(Ints{}, sums, 0, 8, 9, 10, 0, 12, 13, 14);
    sums += __builtin_shufflevector(Ints{}, sums, 0, 0, 8, 9, 0, 0, 12, 13);
    sums += __builtin_shufflevector(Ints{}, sums, 0, 0, 0, 0, 11, 11, 11, 11);
    const Ints after = before + sums;
    before += __builtin_shufflevector(sums, sums, 7, 7, 7, 7, 7, 7, 7, 7);
    highest = larger(highest, larger(after, after - second));
    lowest = smaller(lowest, smaller(after, after - second));
  }
  std::int32_t high = 0, low = 0;
  for (int lane = 0; lane < walk_step / 2; ++lane) {
    high = larger(high, highest[lane]);
    low = smaller(low, lowest[lane]);
  }
  return {before[0], high, low};
}

/// Sums one row. A stretch that strays by no more than the range's width can pass only one of its
/// ends, and the clamping then takes away just what it passed that end by.
int16_t sum_row(sf_context* cx, int64_t length, const int16_t* input, int64_t step, bool& clamped) {
  constexpr int64_t longest_stretch = 256;
  sf16_events events{};
  int64_t total = 0;
  for (int64_t first = 0, count = 0; first < length; first += count) {
    count = std::min(longest_stretch, length - first);
    if (step == 1 && count >= walk_step) {
      count -= count % walk_step;
      if (const Walk exact = walk(input + first, count);
          exact.highest - exact.lowest <= 2 * SF16_MAX) {
        record(cx, Route::bounded_sum);
        const int64_t lost = std::max<int64_t>(total + exact.highest - SF16_MAX, 0) +
                             std::min<int64_t>(total + exact.lowest + SF16_MAX, 0);
        events.saturated += lost != 0 ? 1 : 0;
        total += exact.end - lost;
        continue;
      }
    }
    record(cx, Route::clamped_sum);
    for (int64_t at = first; at < first + count; ++at)
      total = sf16_add(total, sf16_read(input[at * step]), &events, 1);
  }
  clamped = events.saturated != 0;
  return static_cast<int16_t>(total);
}

/// For the reductions in which order does not matter.
template <class Element, class Total, class Combine>
void reduce(const Sizes& sizes, const sf_view& result, const sf_view& input, Combine combine) {
  constexpr int64_t side_by_side = 64;
  const sf_view flat{result.data, result.bytes, {sizes.rows, 1, 0}};
  const int64_t step = input.stride[2];
  for (int64_t plane = 0; plane < sizes.planes; ++plane) {
    for (int64_t row = 0; row < sizes.rows;) {
      const Element* const first = row_of<Element>(input, plane, row);
      const int64_t count =
          input.stride[1] == 1 && step != 1 ? std::min(side_by_side, sizes.rows - row) : 1;
      Total totals[side_by_side];
      for (int64_t k = 0; k < count; ++k) totals[k] = first[k];
      if (step == 1) {
        Total total = totals[0];
        for (int64_t at = 1; at < sizes.columns; ++at) total = combine(total, first[at]);
        totals[0] = total;
      } else {
        for (int64_t at = 1; at < sizes.columns; ++at) {
          for (int64_t k = 0; k < count; ++k) totals[k] = combine(totals[k], first[at * step + k]);
        }
      }
      for (int64_t k = 0; k < count; ++k) write(flat, plane, row++, 0, totals[k]);
    }
  }
}

}  // namespace

void sf_sum_codes(sf_context* cx, sf_shape shape, int16_t* result, const sf_view* input,
                  const void* mask) {
  const int64_t fewest_side_by_side = input->stride[2] == 1 ? block : 4;
  const Sizes sizes(shape);
  int64_t saturated = 0;
  for (int64_t plane = 0; plane < sizes.planes; ++plane) {
    for (int64_t row = 0; row < sizes.rows;) {
      const int16_t* const first = row_of(*input, plane, row);
      int16_t* const out = result + plane * sizes.rows + row;
      if (sizes.rows - row < fewest_side_by_side) {
        bool clamped = false;
        *out = sum_row(cx, sizes.columns, first, input->stride[2], clamped);
        saturated += clamped ? 1 : 0;
        ++row;
        continue;
      }
      record(cx, Route::column_sums);
      with_vector_for(sizes.rows - row, [&]<class Codes>(Codes) {
        const int64_t rows = std::min(lanes<Codes>, sizes.rows - row);
        saturated +=
            sum_rows<Codes>(out, rows, sizes.columns, first, input->stride[1], input->stride[2]);
        row += rows;
      });
    }
  }
  if (saturated != 0 && Liveness(mask).any()) cx->events.saturated += saturated;
}

void sf_reduce(int kind, sf_shape shape, const sf_view* result, const sf_view* input) {
  const Sizes sizes(shape);
  with_element_type(*input, [&]<class T>(T) {
    if (kind == SF_SUM)
      return reduce<T, int64_t>(sizes, *result, *input,
                                [](int64_t a, T b) { return sf_int_add(a, b); });
    if (kind == SF_MAX)
      return reduce<T, T>(sizes, *result, *input, [](T a, T b) { return a > b ? a : b; });
    reduce<T, T>(sizes, *result, *input, [](T a, T b) { return a < b ? a : b; });
  });
}

}  // namespace sfjit::helpers::SFJIT_ISA
