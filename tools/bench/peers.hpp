// What a user would write by hand instead of a kernel: the same bits and the same event counts,
// with no bounds checks.
#pragma once

#include <cstdint>

namespace sfjit::bench {

struct Events {
  std::uint64_t saturated = 0, underflow = 0;
  bool operator==(const Events&) const = default;
};

using In = const std::int16_t* __restrict;
using Out = std::int16_t* __restrict;
using Peer = Events(In x, In y, Out out, int n);

inline constexpr int axpy_scale = 12000, fir_taps = 32, dot_depth = 64, row_length = 256;
inline constexpr int matvec_depth = 128, echo_delay = 4801;

/// Loops left to the compiler, at -O3 for the building machine.
namespace plain {
Peer axpy, residual, fir, matmul, matmul_threads, row_sums, lookup, transpose;
Peer fir_wide, matmul_wide, biquad, biquad_bank, complex_mul, decimate, echo, fft, conv3x3,
    max_pool, gray, matvec, rms_norm, softmax, tree_sum, tabulated;
}  // namespace plain

/// Intrinsics. Call them only where the processor has AVX2.
namespace avx2 {
#if defined(__x86_64__)
Peer axpy, fir, matmul, fir_wide, matmul_wide, matvec;
inline bool can_run() { return __builtin_cpu_supports("avx2"); }
#else
inline constexpr Peer *axpy{}, *fir{}, *matmul{}, *fir_wide{}, *matmul_wide{}, *matvec{};
inline bool can_run() { return false; }
#endif
}  // namespace avx2

}  // namespace sfjit::bench
