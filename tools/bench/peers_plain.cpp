#include <algorithm>
#include <vector>

#include "tools/bench/peers.hpp"

namespace sfjit::bench::plain {
namespace {

int mul(int a, int b, int& under) {
  const int product = a * b, code = product / 32768;
  under += static_cast<int>(code == 0) & static_cast<int>(product != 0);
  return code;
}

std::int16_t add(int a, int b, int& over) {
  const int sum = a + b, code = std::min(std::max(sum, -32767), 32767);
  over += static_cast<int>(code != sum);
  return static_cast<std::int16_t>(code);
}

Events events(int over, int under) {
  return {static_cast<std::uint64_t>(over), static_cast<std::uint64_t>(under)};
}

}  // namespace

Events axpy(In x, In y, Out out, int n) {
  int over = 0, under = 0;
  for (int i = 0; i < n; ++i) out[i] = add(mul(axpy_scale, x[i], under), y[i], over);
  return events(over, under);
}

Events residual(In x, In y, Out out, int n) {
  int over = 0, under = 0;
  for (int i = 0; i < n; ++i) {
    const int v = add(mul(x[i], y[i], under), 8192, over), leak = mul(v, 4096, under);
    out[i] = add(v > 0 ? v : leak, x[i], over);
  }
  return events(over, under);
}

Events fir(In x, In y, Out out, int n) {
  int over = 0, under = 0;
  for (int base = 0; base < n; base += 1024) {
    const int count = std::min(1024, n - base);
    std::fill_n(out + base, count, 0);
    for (int t = 0; t < fir_taps; ++t) {
      for (int i = base; i < base + count; ++i)
        out[i] = add(mul(y[t], x[i + t], under), out[i], over);
    }
  }
  return events(over, under);
}

/// Events count once for each output of each dot, as in the tiled kernel.
Events matmul(In x, In y, Out out, int n) {
  Events total;
  std::vector<int> over(n), under(n);
  std::fill_n(out, n * n, 0);
  for (int i = 0; i < n; ++i) {
    for (int first = 0; first < n; first += dot_depth) {
      for (int k = first; k < first + dot_depth; ++k) {
        for (int j = 0; j < n; ++j)
          out[i * n + j] = add(mul(x[i * n + k], y[k * n + j], under[j]), out[i * n + j], over[j]);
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
  int over = 0, under = 0;
  std::fill_n(out, n * n, 0);
  for (int i = 0; i < n; ++i) {
    for (int k = 0; k < n; ++k) {
      for (int j = 0; j < n; ++j)
        out[i * n + j] = add(mul(x[i * n + k], y[k * n + j], under), out[i * n + j], over);
    }
  }
  return events(over, under);
}

Events row_sums(In x, In, Out out, int n) {
  Events total;
  for (int row = 0; row < n; ++row) {
    std::int16_t sum = 0;
    int over = 0;
    for (int column = 0; column < row_length; ++column)
      sum = add(sum, x[row * row_length + column], over);
    out[row] = sum;
    total.saturated += over > 0 ? 1 : 0;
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
