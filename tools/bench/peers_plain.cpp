#include <algorithm>
#include <vector>

#include "tools/bench/peer_arithmetic.hpp"

namespace sfjit::bench::plain {

Events axpy(In x, In y, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) out[i] = e.add(e.mul(axpy_scale, x[i]), y[i]);
  return e.events();
}

Events residual(In x, In y, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    const int v = e.add(e.mul(x[i], y[i]), 8192), leak = e.mul(v, 4096);
    out[i] = e.add(v > 0 ? v : leak, x[i]);
  }
  return e.events();
}

Events fir(In x, In y, Out out, int n) {
  Tally e;
  for (int base = 0; base < n; base += 1024) {
    const int count = std::min(1024, n - base);
    std::fill_n(out + base, count, 0);
    for (int t = 0; t < fir_taps; ++t) {
      for (int i = base; i < base + count; ++i) out[i] = e.add(e.mul(y[t], x[i + t]), out[i]);
    }
  }
  return e.events();
}

/// Events count once for each output of each dot, as in the tiled kernel.
Events matmul(In x, In y, Out out, int n) {
  Events total;
  std::vector<int> over(n), under(n);
  std::fill_n(out, n * n, 0);
  for (int i = 0; i < n; ++i) {
    for (int first = 0; first < n; first += dot_depth) {
      for (int k = first; k < first + dot_depth; ++k) {
        for (int j = 0; j < n; ++j) {
          Tally e;
          out[i * n + j] = e.add(e.mul(x[i * n + k], y[k * n + j]), out[i * n + j]);
          over[j] += e.over;
          under[j] += e.under;
        }
      }
      for (int j = 0; j < n; ++j) {
        total.saturated += over[j] > 0 ? 1 : 0;
        total.underflow += under[j] > 0 ? 1 : 0;
        over[j] = under[j] = 0;
      }
    }
  }
  return total;
}

/// Every fma counts, as in the thread kernel.
Events matmul_threads(In x, In y, Out out, int n) {
  Tally e;
  std::fill_n(out, n * n, 0);
  for (int i = 0; i < n; ++i) {
    for (int k = 0; k < n; ++k) {
      for (int j = 0; j < n; ++j)
        out[i * n + j] = e.add(e.mul(x[i * n + k], y[k * n + j]), out[i * n + j]);
    }
  }
  return e.events();
}

Events row_sums(In x, In, Out out, int n) {
  Events total;
  for (int row = 0; row < n; ++row) {
    std::int16_t sum = 0;
    Tally e;
    for (int column = 0; column < row_length; ++column)
      sum = e.add(sum, x[row * row_length + column]);
    out[row] = sum;
    total.saturated += e.over > 0 ? 1 : 0;
  }
  return total;
}

Events lookup(In x, In y, Out out, int n) {
  for (int i = 0; i < n; ++i) out[i] = y[(x[i] >> 6) + 512];
  return {};
}

Events transpose(In x, In, Out out, int n) {
  for (int top = 0; top < n; top += 16) {
    for (int left = 0; left < n; left += 16) {
      for (int c = left; c < left + 16; ++c) {
        for (int r = top; r < top + 16; ++r) out[c * n + r] = x[r * n + c];
      }
    }
  }
  return {};
}

}  // namespace sfjit::bench::plain
