// Saturating sums along the last axis of a view.
#include "runtime/builtins/transpose.hpp"

namespace sfjit::builtins::SFJIT_ISA {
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
  if (rows < width) zero_bytes(columns, sizeof columns);
  for (; done < length; done += depth) {
    const int64_t count = min(depth, length - done);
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
  using Ints = int32_t __attribute__((vector_size(2 * walk_step)));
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
  int32_t high = 0, low = 0;
  for (int lane = 0; lane < walk_step / 2; ++lane) {
    high = larger(high, highest[lane]);
    low = smaller(low, lowest[lane]);
  }
  return {before[0], high, low};
}

}  // namespace

/// If a stretch's prefix sums span at most 65534, only one limit can clamp, and it takes away just
/// the largest excess over it.
int16_t sum_in_order(sf_context* cx, int64_t start, const int16_t* codes, int64_t length,
                     int64_t step, bool& clamped) {
  constexpr int64_t longest_stretch = 256;
  sf16_events events{};
  int64_t total = start;
  for (int64_t first = 0, count = 0; first < length; first += count) {
    count = min(longest_stretch, length - first);
    if (step == 1 && count >= walk_step) {
      count -= count % walk_step;
      if (const Walk exact = walk(codes + first, count);
          exact.highest - exact.lowest <= 2 * SF16_MAX) {
        record(cx, Route::bounded_sum);
        const int64_t lost = max<int64_t>(total + exact.highest - SF16_MAX, 0) +
                             min<int64_t>(total + exact.lowest + SF16_MAX, 0);
        events.saturated += lost != 0 ? 1 : 0;
        total += exact.end - lost;
        continue;
      }
    }
    record(cx, Route::clamped_sum);
    for (int64_t at = first; at < first + count; ++at)
      total = sf16_add(total, sf16_read(codes[at * step]), &events, 1);
  }
  clamped = events.saturated != 0;
  return static_cast<int16_t>(total);
}

void sf_sum(sf_context* cx, const int64_t* shape, const sf_view* result, const sf_view* input,
            int counts) {
  const int64_t fewest_side_by_side = input->stride[2] == 1 ? block : 4;
  const Sizes sizes(shape);
  int64_t saturated = 0;
  for (int64_t plane = 0; plane < sizes.planes; ++plane) {
    for (int64_t row = 0; row < sizes.rows;) {
      const int16_t* const first = row_of(*input, plane, row);
      int16_t* const out = row_of(*result, 0, 0) + plane * sizes.rows + row;
      if (sizes.rows - row < fewest_side_by_side) {
        bool clamped = false;
        *out = sum_in_order(cx, 0, first, sizes.columns, input->stride[2], clamped);
        saturated += clamped ? 1 : 0;
        ++row;
        continue;
      }
      record(cx, Route::column_sums);
      with_vector_for(sizes.rows - row, [&]<class Codes>(Codes) {
        const int64_t rows = min(lanes<Codes>, sizes.rows - row);
        saturated +=
            sum_rows<Codes>(out, rows, sizes.columns, first, input->stride[1], input->stride[2]);
        row += rows;
      });
    }
  }
  if (counts != 0) cx->events.saturated += saturated;
}

}  // namespace sfjit::builtins::SFJIT_ISA
