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

/// Loops left to the compiler, at -O3 for the building machine.
namespace plain {
Peer axpy, residual, fir, matmul, matmul_threads, row_sums, lookup, transpose;
}

/// Intrinsics. Call them only where the processor has AVX2.
namespace avx2 {
Peer axpy, fir, matmul;
}

}  // namespace sfjit::bench
