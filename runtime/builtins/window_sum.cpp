// Exact sums of the terms in a window that slides. Each is the one before, plus the term that
// enters and less the one that leaves, so the window's length costs nothing.
#include "runtime/builtins/simd.hpp"

namespace sfjit::builtins::SFJIT_ISA {
namespace {

using Ints = Pairs<WidestCodes>;
constexpr int width = lanes<WidestCodes> / 2;

Ints widened(const int16_t* from, int16_t floor) {
  const Ints codes = __builtin_convertvector((load<Vector<int16_t, width>>(from)), Ints);
  return codes < floor ? Ints{} + floor : codes;
}

template <class Sum>
void slide(Sum* sums, int64_t count, const int16_t* codes, int64_t length, int16_t floor) {
  const auto code = [&](int64_t at) { return max<int16_t>(codes[at], floor); };
  Sum first = 0;
  for (int64_t at = 0; at < length; ++at) first += code(at);
  sums[0] = first;
  int64_t done = 1;
  if constexpr (sizeof(Sum) == 4) {
    for (Ints before = Ints{} + first; done + width <= count; done += width) {
      const int16_t* const leaving = codes + done - 1;
      const Ints changes = running_sums(widened(leaving + length, floor) - widened(leaving, floor));
      const Ints own = before + changes;
      copy_bytes(sums + done, &own, sizeof own);
      before += changes[width - 1];
    }
  }
  for (Sum sum = sums[done - 1]; done < count; ++done)
    sums[done] = sum += code(done - 1 + length) - code(done - 1);
}

}  // namespace

int sf_window_sum(sf_context* cx, const int64_t* mnk, const sf_view* wide, const sf_view* narrow,
                  const sf_view* terms, int64_t floor) {
  const int64_t rows = mnk[0], count = mnk[1], length = mnk[2];
  const bool is_narrow = length <= SF_NARROW_SUM / -INT16_MIN;
  for (int64_t row = 0; row < rows && !*cx->cancelled; ++row) {
    const int16_t* const first = row_of(*terms, row, 0) - (terms->stride[2] < 0 ? length - 1 : 0);
    if (length == 0) {
      zero_bytes(row_of<int32_t>(*narrow, row, 0), count * sizeof(int32_t));
    } else if (is_narrow) {
      slide(row_of<int32_t>(*narrow, row, 0), count, first, length, static_cast<int16_t>(floor));
    } else {
      slide(row_of<int64_t>(*wide, row, 0), count, first, length, static_cast<int16_t>(floor));
    }
  }
  return is_narrow ? 1 : 0;
}

}  // namespace sfjit::builtins::SFJIT_ISA
