// applications.sfk as plain loops.
#include <cmath>
#include <vector>

#include "tools/bench/peer_arithmetic.hpp"

namespace sfjit::bench::plain {
namespace {

template <int channels>
Events biquads(In x, Out out, int frames) {
  Tally e;
  int x1[channels]{}, x2[channels]{}, y1[channels]{}, y2[channels]{};
  for (int t = 0; t < frames; ++t) {
    for (int c = 0; c < channels; ++c) {
      const int x0 = x[t * channels + c];
      const int y0 =
          e.narrow(1105 * x0 + 2210 * x1[c] + 1105 * x2[c] + 18727 * y1[c] - 6763 * y2[c], 14);
      out[t * channels + c] = y0;
      x2[c] = x1[c], x1[c] = x0, y2[c] = y1[c], y1[c] = y0;
    }
  }
  return e.events();
}

}  // namespace

Events tabulated(In x, In y, Out out, int n) {
  for (int i = 0; i < n; ++i) out[i] = y[x[i] + 32767];
  return {};
}

Events biquad(In x, In, Out out, int n) { return biquads<1>(x, out, n); }
Events biquad_bank(In x, In, Out out, int n) { return biquads<32>(x, out, n); }

Events matvec(In x, In y, Out out, int n) {
  Events total;
  for (int row = 0; row < n; ++row) {
    int acc = 0;
    for (int first = 0; first < n; first += matvec_depth) {
      Tally e;
      for (int k = first; k < first + matvec_depth; ++k)
        acc = e.add(e.mul(x[row * n + k], y[k]), acc);
      total.saturated += e.over > 0 ? 1 : 0;
      total.underflow += e.under > 0 ? 1 : 0;
    }
    out[row] = acc;
  }
  return total;
}

Events fir_wide(In x, In y, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    std::int64_t acc = 0;
    for (int t = 0; t < 32; ++t) acc += y[t] * x[i + t];
    out[i] = e.narrow(acc, 15);
  }
  return e.events();
}

Events matmul_wide(In x, In y, Out out, int n) {
  Tally e;
  std::vector<std::int64_t> acc(n);
  for (int i = 0; i < n; ++i) {
    std::fill(acc.begin(), acc.end(), 0);
    for (int k = 0; k < n; ++k)
      for (int j = 0; j < n; ++j) acc[j] += x[i * n + k] * y[k * n + j];
    for (int j = 0; j < n; ++j) out[i * n + j] = e.narrow(acc[j], 15);
  }
  return e.events();
}

Events complex_mul(In x, In y, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    const int a = x[2 * i], b = x[2 * i + 1], c = y[2 * i], d = y[2 * i + 1];
    out[2 * i] = e.add(e.mul(a, c), -e.mul(b, d));
    out[2 * i + 1] = e.add(e.mul(a, d), e.mul(b, c));
  }
  return e.events();
}

Events decimate(In x, In y, Out out, int n) {
  Tally e;
  for (int base = 0; base < n; base += 512) {
    const int end = std::min(n, base + 512);
    std::fill(out + base, out + end, 0);
    for (int t = 0; t < 16; t += 4)
      for (int i = base; i < end; ++i)
        for (int u = 0; u < 4; ++u) out[i] = e.add(e.mul(y[t + u], x[4 * i + t + u]), out[i]);
  }
  return e.events();
}

Events echo(In x, In, Out out, int n) {
  Tally e;
  for (int i = 0; i < echo_delay; ++i) out[i] = e.add(e.mul(x[i - echo_delay + n], 12288), x[i]);
  for (int i = echo_delay; i < n; ++i) out[i] = e.add(e.mul(x[i - echo_delay], 12288), x[i]);
  return e.events();
}

Events fft(In x, In y, Out out, int n) {
  constexpr int size = 256, half = 128;
  Tally e;
  for (int b = 0; b < n; ++b) {
    std::int16_t stages[2][2 * size];
    std::copy_n(x + b * 2 * size, 2 * size, stages[0]);
#pragma unroll
    for (int stage = 0; stage < 8; ++stage) {
      const int span = 1 << stage;
      const std::int16_t *re = stages[stage % 2], *im = re + size;
      std::int16_t *to_re = stages[1 - stage % 2], *to_im = to_re + size;
      for (int group = 0; group < half; group += span)
        for (int k = 0; k < span; ++k) {
          const int t = group + k, to = 2 * group + k, c = y[k * (half / span)],
                    s = y[half + k * (half / span)];
          const int ar = e.mul(re[t], 16384), ai = e.mul(im[t], 16384);
          const int br = e.mul(re[t + half], 16384), bi = e.mul(im[t + half], 16384);
          const int pr = e.add(e.mul(br, c), e.mul(bi, s)), pi = e.add(e.mul(bi, c), -e.mul(br, s));
          to_re[to] = e.add(ar, pr), to_im[to] = e.add(ai, pi);
          to_re[to + span] = e.add(ar, -pr), to_im[to + span] = e.add(ai, -pi);
        }
    }
    std::copy_n(stages[0], 2 * size, out + b * 2 * size);
  }
  return e.events();
}

Events conv3x3(In x, In y, Out out, int n) {
  Tally e;
  std::fill_n(out, n * n, 0);
  for (int row = 0; row < n; ++row)
    for (int dy = row == 0; dy < 3 - (row == n - 1); ++dy)
      for (int dx = 0; dx < 3; ++dx)
        for (int col = dx == 0; col < n - (dx == 2); ++col)
          out[row * n + col] = e.add(e.mul(y[3 * dy + dx], x[(row + dy - 1) * n + col + dx - 1]),
                                     out[row * n + col]);
  return e.events();
}

Events max_pool(In x, In, Out out, int n) {
  for (int row = 0; row < n / 2; ++row)
    for (int col = 0; col < n / 2; ++col) {
      const std::int16_t* corner = x + 2 * row * n + 2 * col;
      out[row * (n / 2) + col] =
          std::max(std::max(corner[0], corner[1]), std::max(corner[n], corner[n + 1]));
    }
  return {};
}

Events gray(In x, In, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i)
    out[i] =
        e.add(e.add(e.mul(x[3 * i], 9798), e.mul(x[3 * i + 1], 19235)), e.mul(x[3 * i + 2], 3736));
  return e.events();
}

Events rms_norm(In x, In y, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, x += 1024, out += 1024) {
    std::int64_t squares = 0;
    for (int col = 0; col < 1024; ++col) squares += x[col] * x[col];
    const double rms = static_cast<int>(std::sqrt(e.narrow(squares >> 25, 0) * 32768.0));
    for (int col = 0; col < 1024; ++col)
      out[col] = e.mul(e.narrow(static_cast<int>(e.mul(x[col], 8192) * 32768 / rms), 0), y[col]);
  }
  return e.events();
}

Events softmax(In x, In y, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, x += 256, out += 256) {
    std::int16_t top = -largest_code, weights[256];
    int total = 0;
    for (int col = 0; col < 256; ++col) top = std::max(top, x[col]);
    for (int col = 0; col < 256; ++col) total += weights[col] = y[(top - x[col]) >> 6];
    for (int col = 0; col < 256; ++col)
      out[col] = e.narrow(static_cast<int>((weights[col] << 15) / static_cast<double>(total)), 0);
  }
  return e.events();
}

Events tree_sum(In x, In, Out out, int n) {
  Tally e;
  for (int block = 0; block < n; ++block) {
    std::int16_t partial[256];
    std::copy_n(x + block * 256, 256, partial);
    for (int span = 128; span > 0; span /= 2)
      for (int t = 0; t < span; ++t) partial[t] = e.add(partial[t], partial[t + span]);
    out[block] = partial[0];
  }
  return e.events();
}

}  // namespace sfjit::bench::plain
