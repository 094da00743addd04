#include <immintrin.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "tools/bench/peer_arithmetic.hpp"

namespace sfjit::bench::avx2 {
namespace {

using Vec = __m256i;

Vec load(const std::int16_t* from) {
  return _mm256_loadu_si256(reinterpret_cast<const Vec*>(from));
}
void store(std::int16_t* to, Vec codes) { _mm256_storeu_si256(reinterpret_cast<Vec*>(to), codes); }
Vec is_zero(Vec codes) { return _mm256_cmpeq_epi16(codes, Vec{}); }
int nonzero_lanes(Vec codes) {
  return 16 - __builtin_popcount(_mm256_movemask_epi8(is_zero(codes))) / 2;
}

int lane_sum(Vec counts) {
  std::int16_t lanes[16];
  store(lanes, counts);
  int sum = 0;
  for (const std::int16_t lane : lanes) sum += lane;
  return sum;
}

/// One fma on 16 lanes. `over` and `under` are non-zero in the lanes that saw the event.
struct Step {
  Vec value, over, under;
};

Step fma(Vec a, Vec twice_abs_a, Vec b, Vec abs_b, Vec c) {
  const Vec sign = _mm256_sign_epi16(b, a);
  const Vec product = _mm256_sign_epi16(_mm256_mulhi_epu16(abs_b, twice_abs_a), sign);
  const Vec sum = _mm256_max_epi16(_mm256_adds_epi16(product, c), _mm256_set1_epi16(-32767));
  return {sum, sum ^ _mm256_add_epi16(product, c), sign & is_zero(product)};
}

/// A chain of fma steps for each output, each counted: axpy (one tap) and the FIR filter.
template <int Taps>
Events chain(In weights, In x, const std::int16_t* start, Out out, int n) {
  Vec a[Taps], twice[Taps];
  for (int t = 0; t < Taps; ++t) {
    a[t] = _mm256_set1_epi16(weights[t]);
    twice[t] = _mm256_set1_epi16(static_cast<std::int16_t>(2 * std::abs(weights[t])));
  }
  Events total;
  for (int base = 0; base < n; base += 8192) {
    Vec no_over{}, no_under{};
    const int end = std::min(n, base + 8192);
    for (int i = base; i < end; i += 16) {
      Vec sum = start ? load(start + i) : Vec{};
      for (int t = 0; t < Taps; ++t) {
        const Vec b = load(x + i + t);
        const Step step = fma(a[t], twice[t], b, _mm256_abs_epi16(b), sum);
        sum = step.value;
        no_over = _mm256_sub_epi16(no_over, is_zero(step.over));
        no_under = _mm256_sub_epi16(no_under, is_zero(step.under));
      }
      store(out + i, sum);
    }
    total.saturated += (end - base) * Taps - lane_sum(no_over);
    total.underflow += (end - base) * Taps - lane_sum(no_under);
  }
  return total;
}

Vec pair_at(const std::int16_t* codes) {
  std::int32_t both = 0;
  __builtin_memcpy(&both, codes, sizeof both);
  return _mm256_set1_epi32(both);
}

Vec madd(Vec sums, Vec a, Vec b) { return _mm256_add_epi32(sums, _mm256_madd_epi16(a, b)); }

/// Rounds sixteen sums, as unpacklo and unpackhi left them, and counts those that are clamped. The
/// intrinsics' author knows that the sums fit 32 bits.
Vec narrow(Vec low, Vec high, Events& events) {
  const Vec half = _mm256_set1_epi32(1 << 14), top = _mm256_set1_epi32(largest_code);
  low = _mm256_srai_epi32(_mm256_add_epi32(low, half), 15);
  high = _mm256_srai_epi32(_mm256_add_epi32(high, half), 15);
  events.saturated +=
      nonzero_lanes(_mm256_packs_epi32(_mm256_cmpgt_epi32(_mm256_abs_epi32(low), top),
                                       _mm256_cmpgt_epi32(_mm256_abs_epi32(high), top)));
  return _mm256_max_epi16(_mm256_packs_epi32(low, high), _mm256_set1_epi16(-largest_code));
}

int sum_of_ints(Vec ints) {
  __m128i sums = _mm_add_epi32(_mm256_castsi256_si128(ints), _mm256_extracti128_si256(ints, 1));
  sums = _mm_add_epi32(sums, _mm_srli_si128(sums, 8));
  return _mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_srli_si128(sums, 4)));
}

}  // namespace

Events axpy(In x, In y, Out out, int n) {
  const std::int16_t scale = axpy_scale;
  return chain<1>(&scale, x, y, out, n);
}

Events fir(In x, In y, Out out, int n) { return chain<fir_taps>(y, x, nullptr, out, n); }

Events matmul(In x, In y, Out out, int size) {
  const std::ptrdiff_t n = size;
  std::vector<int> a(n * n), twice(n * n);
  std::vector<std::int16_t> panel(n * 32);
  for (std::ptrdiff_t i = 0; i < n * n; ++i) {
    a[i] = static_cast<int>(static_cast<std::uint16_t>(x[i]) * 0x10001U);
    twice[i] = static_cast<int>(2 * std::abs(x[i]) * 0x10001U);
  }
  Events total;
  for (std::ptrdiff_t j = 0; j < n; j += 16) {
    for (std::ptrdiff_t k = 0; k < n; ++k) {
      store(&panel[k * 32], load(y + k * n + j));
      store(&panel[k * 32 + 16], _mm256_abs_epi16(load(y + k * n + j)));
    }
    for (std::ptrdiff_t i = 0; i < n; i += 2) {
      Vec sums[2]{};
      for (std::ptrdiff_t first = 0; first < n; first += dot_depth) {
        Vec over[2]{}, under[2]{};
        for (std::ptrdiff_t k = first; k < first + dot_depth; ++k) {
          for (int r = 0; r < 2; ++r) {
            const std::ptrdiff_t at = (i + r) * n + k;
            const Step step = fma(_mm256_set1_epi32(a[at]), _mm256_set1_epi32(twice[at]),
                                  load(&panel[k * 32]), load(&panel[k * 32 + 16]), sums[r]);
            sums[r] = step.value;
            over[r] |= step.over;
            under[r] |= step.under;
          }
        }
        for (int r = 0; r < 2; ++r) {
          total.saturated += nonzero_lanes(over[r]);
          total.underflow += nonzero_lanes(under[r]);
        }
      }
      for (int r = 0; r < 2; ++r) store(out + (i + r) * n + j, sums[r]);
    }
  }
  return total;
}

Events fir_wide(In x, In y, Out out, int n) {
  Events events;
  for (int i = 0; i < n; i += 16) {
    Vec even{}, odd{};
    for (int t = 0; t < 32; t += 2) {
      even = madd(even, load(x + i + t), pair_at(y + t));
      odd = madd(odd, load(x + i + t + 1), pair_at(y + t));
    }
    store(out + i,
          narrow(_mm256_unpacklo_epi32(even, odd), _mm256_unpackhi_epi32(even, odd), events));
  }
  return events;
}

Events matmul_wide(In x, In y, Out out, int n) {
  Events events;
  std::vector<std::int16_t> panel(n * 16);
  for (int j = 0; j < n; j += 16) {
    for (int k = 0; k < n; k += 2) {
      const Vec upper = load(y + k * n + j), lower = load(y + (k + 1) * n + j);
      store(&panel[k * 16], _mm256_unpacklo_epi16(upper, lower));
      store(&panel[k * 16 + 16], _mm256_unpackhi_epi16(upper, lower));
    }
    for (int i = 0; i < n; i += 4) {
      Vec low[4]{}, high[4]{};
      for (int k = 0; k < n; k += 2)
        for (int r = 0; r < 4; ++r) {
          const Vec a = pair_at(x + (i + r) * n + k);
          low[r] = madd(low[r], a, load(&panel[k * 16]));
          high[r] = madd(high[r], a, load(&panel[k * 16 + 16]));
        }
      for (int r = 0; r < 4; ++r) store(out + (i + r) * n + j, narrow(low[r], high[r], events));
    }
  }
  return events;
}

/// Sums a stretch of a row in any order where the sum of its magnitudes rules saturation out.
Events matvec(In x, In y, Out out, int n) {
  const Vec ones = _mm256_set1_epi16(1);
  Events events;
  for (int row = 0; row < n; ++row, x += n) {
    int acc = 0;
    for (int first = 0; first < n; first += matvec_depth) {
      Vec sum{}, reach{}, lost{};
      for (int k = first; k < first + matvec_depth; k += 16) {
        const Vec a = load(x + k), b = load(y + k), sign = _mm256_sign_epi16(b, a);
        const Vec size =
            _mm256_mulhi_epu16(_mm256_abs_epi16(a), _mm256_slli_epi16(_mm256_abs_epi16(b), 1));
        sum = madd(sum, _mm256_sign_epi16(size, sign), ones);
        reach = madd(reach, size, ones);
        lost |= sign & is_zero(size);
      }
      Tally e;
      if (std::abs(acc) + sum_of_ints(reach) <= largest_code) {
        acc += sum_of_ints(sum);
      } else {
        for (int k = first; k < first + matvec_depth; ++k) acc = e.add(e.mul(x[k], y[k]), acc);
      }
      events.saturated += e.over > 0 ? 1 : 0;
      events.underflow += _mm256_testz_si256(lost, lost) == 0 ? 1 : 0;
    }
    out[row] = acc;
  }
  return events;
}

}  // namespace sfjit::bench::avx2
