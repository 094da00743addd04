// further.sfk as plain loops.
#include <cmath>
#include <cstdlib>

#include "tools/bench/peer_arithmetic.hpp"

namespace sfjit::bench::plain {

Events moving_average(In x, In, Out out, int n) {
  for (int i = 0; i < n; ++i) {
    int total = 0;
    for (int t = 0; t < 12; ++t) total += x[i + t];
    out[i] = static_cast<std::int16_t>((total - (total < 0 ? 11 : 0)) / 12);
  }
  return {};
}

Events row_energy(In x, In, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, x += 500) {
    std::int64_t squares = 0;
    for (int col = 0; col < 500; ++col) squares += x[col] * x[col];
    out[row] = e.narrow(squares, 24);
  }
  return e.events();
}

Events edge_blur(In x, In, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, out += n) {
    const In above = x + std::max(row - 1, 0) * n, here = x + row * n,
             below = x + std::min(row + 1, n - 1) * n;
    const auto blur = [&](int col, int left, int right) {
      const int across = e.add(e.mul(here[left], 8192), e.mul(here[right], 8192));
      out[col] = e.add(e.add(across, e.mul(above[col], 8192)), e.mul(below[col], 8192));
    };
    blur(0, 0, 1);
    for (int col = 1; col < n - 1; ++col) blur(col, col - 1, col + 1);
    blur(n - 1, n - 2, n - 1);
  }
  return e.events();
}

Events hold(In x, In y, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) out[i] = e.mul(x[i / 3], y[i % 3]);
  return e.events();
}

Events resample(In x, In, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    const std::int64_t place = std::int64_t{i} * resample_step;
    const int a = x[place >> 16], b = x[(place >> 16) + 1],
              fraction = static_cast<int>(place & 65535) >> 1;
    out[i] = e.narrow(a + ((b - a) * fraction >> 15), 0);
  }
  return e.events();
}

Events bias_rows(In x, In y, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, x += 37, out += 37) {
    for (int col = 0; col < 37; ++col) out[col] = std::max(e.add(x[col], y[col]), 0);
  }
  return e.events();
}

Events envelope(In x, In, Out out, int n) {
  Tally e;
  int level[4] = {};
  for (int t = 0; t < n; ++t, x += 4, out += 4) {
    for (int c = 0; c < 4; ++c) {
      level[c] = std::max<int>(std::abs(x[c]), e.mul(level[c], 31744));
      out[c] = static_cast<std::int16_t>(level[c]);
    }
  }
  return e.events();
}

Events peak(In x, In, Out out, int n) {
  for (int row = 0; row < n; ++row, x += 200, out += 2) {
    std::int16_t top = x[0], first = 200;
    for (int col = 0; col < 200; ++col) top = std::max(top, x[col]);
    for (std::int16_t col = 0; col < 200; ++col)
      first = std::min<std::int16_t>(first, x[col] == top ? col : 200);
    out[0] = top;
    out[1] = first;
  }
  return {};
}

Events conv3x3_wide(In x, In y, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row) {
    for (int col = 0; col < n; ++col) {
      std::int64_t acc = 0;
      for (int dy = 0; dy < 3; ++dy) {
        for (int dx = 0; dx < 3; ++dx) acc += y[3 * dy + dx] * x[(row + dy) * (n + 2) + col + dx];
      }
      out[row * n + col] = e.narrow(acc, 15);
    }
  }
  return e.events();
}

Events interleave(In x, In y, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    for (int plane = 0; plane < 3; ++plane) out[3 * i + plane] = e.mul(x[plane * n + i], y[plane]);
  }
  return e.events();
}

Events peak_to_peak(In x, In, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    std::int16_t high = x[i], low = x[i];
    for (int t = 1; t < 9; ++t) {
      high = std::max(high, x[i + t]);
      low = std::min(low, x[i + t]);
    }
    out[i] = e.add(e.mul(high, 16384), -e.mul(low, 16384));
  }
  return e.events();
}

Events moving_rms(In x, In, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    std::int64_t squares = 0;
    for (int t = 0; t < 24; ++t) squares += x[i + t] * x[i + t];
    out[i] = static_cast<std::int16_t>(std::sqrt(e.narrow(squares, 20) * 32768.0));
  }
  return e.events();
}

Events row_likeness(In x, In, Out out, int n) {
  Tally e;
  for (int row = 0; row < further_rows; ++row, x += n) {
    std::int64_t products = 0;
    for (int col = 0; col < n; ++col) products += x[col] * x[n + col];
    out[row] = e.narrow(products, 21);
  }
  return e.events();
}

Events erode(In x, In, Out out, int n) {
  for (int row = 0; row < n; ++row, out += n) {
    const In above = x + std::max(row - 1, 0) * n, here = x + row * n,
             below = x + std::min(row + 1, n - 1) * n;
    const auto least = [&](int col, int left, int right) {
      const std::int16_t across = std::min(here[col], std::min(here[left], here[right]));
      out[col] = std::min(std::min(across, std::min(above[col], below[col])),
                          std::min(above[left], below[right]));
    };
    least(0, 0, 1);
    for (int col = 1; col < n - 1; ++col) least(col, col - 1, col + 1);
    least(n - 1, n - 2, n - 1);
  }
  return {};
}

Events stretch(In x, In y, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    const int at = i * 4 / 5, phase = i * 4 % 5;
    out[i] = e.add(e.mul(x[at], y[5 - phase]), e.mul(x[at + 1], y[phase]));
  }
  return e.events();
}

Events shrink_image(In x, In, Out out, int n) {
  for (int row = 0; row < n; ++row) {
    for (int col = 0; col < n; ++col)
      out[row * n + col] = x[row * 3 / 2 * (n * 3 / 2) + col * 3 / 2];
  }
  return {};
}

Events scale_rows(In x, In y, Out out, int n) {
  Tally e;
  for (int row = 0; row < further_rows; ++row, x += n, out += n) {
    for (int col = 0; col < n; ++col) out[col] = e.mul(x[col], y[row]);
  }
  return e.events();
}

Events de_emphasis(In x, In, Out out, int n) {
  Tally e;
  int last[6] = {};
  for (int t = 0; t < n; ++t, x += 6, out += 6) {
    for (int c = 0; c < 6; ++c) {
      last[c] = e.narrow(x[c] * 9830 + last[c] * 22938, 15);
      out[c] = static_cast<std::int16_t>(last[c]);
    }
  }
  return e.events();
}

Events loudest_bin(In x, In, Out out, int n) {
  for (int row = 0; row < n; ++row, x += 257) {
    std::int16_t top = 0, last = -1;
    for (int col = 0; col < 257; ++col) top = std::max<std::int16_t>(top, std::abs(x[col]));
    for (std::int16_t col = 0; col < 257; ++col)
      last = std::max<std::int16_t>(last, std::abs(x[col]) == top ? col : -1);
    out[row] = last;
  }
  return {};
}

Events pan(In x, In y, Out out, int n) {
  Tally e;
  for (int block = 0; block < n / 120; ++block, x += 120, y += 2, out += 240) {
    for (int i = 0; i < 120; ++i) {
      out[2 * i] = e.mul(x[i], y[0]);
      out[2 * i + 1] = e.mul(x[i], y[1]);
    }
  }
  return e.events();
}

Events comb_sum(In x, In, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    int total = 0;
    for (int t = 0; t < 10; ++t) total += x[i + 3 * t];
    out[i] = e.narrow(total, 3);
  }
  return e.events();
}

Events matched_filter(In x, In y, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    int total = 0;
    for (int tap = 0; tap < 13; ++tap) total += x[i + tap] * y[tap];
    out[i] = std::abs(e.narrow(total, 16));
  }
  return e.events();
}

Events row_moments(In x, In, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, x += 384, out += 2) {
    int total = 0;
    std::int64_t squares = 0;
    for (int col = 0; col < 384; ++col) {
      total += x[col];
      squares += x[col] * x[col];
    }
    out[0] = static_cast<std::int16_t>((total - (total < 0 ? 383 : 0)) / 384);
    out[1] = e.narrow(squares / 384, 15);
  }
  return e.events();
}

Events gradient(In x, In, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, out += n) {
    const In above = x + std::max(row - 1, 0) * n, here = x + row * n,
             below = x + std::min(row + 1, n - 1) * n;
    const auto slope = [&](int col, int left, int right) {
      const int across = e.add(here[right], -here[left]), down = e.add(below[col], -above[col]);
      out[col] = e.add(std::abs(across), std::abs(down));
    };
    slope(0, 0, 1);
    for (int col = 1; col < n - 1; ++col) slope(col, col - 1, col + 1);
    slope(n - 1, n - 2, n - 1);
  }
  return e.events();
}

Events frame_gain(In x, In y, Out out, int n) {
  Tally e;
  for (int frame = 0; frame < n / 160; ++frame, x += 160, out += 160) {
    for (int i = 0; i < 160; ++i) out[i] = e.mul(x[i], y[std::min(frame, 5999)]);
  }
  return e.events();
}

Events varispeed(In x, In, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    const std::int64_t place = (std::int64_t{i} * varispeed_step + 32768) >> 16;
    out[i] = e.mul(x[std::min<std::int64_t>(place, n - 1)], 28672);
  }
  return e.events();
}

Events unpad_rows(In x, In y, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, x += 48, out += 45) {
    for (int col = 0; col < 45; ++col) out[col] = e.add(x[col], -y[col]);
  }
  return e.events();
}

Events allpass(In x, In, Out out, int n) {
  Tally e;
  int state[3] = {};
  for (int t = 0; t < n; ++t, x += 3, out += 3) {
    for (int c = 0; c < 3; ++c) {
      const int result = e.add(e.mul(x[c], 12288), state[c]);
      out[c] = static_cast<std::int16_t>(result);
      state[c] = e.add(e.mul(result, -12288), x[c]);
    }
  }
  return e.events();
}

Events nearest_level(In x, In y, Out out, int n) {
  for (int i = 0; i < n; ++i) {
    int least = INT32_MAX, nearest = 0;
    for (int level = 0; level < 16; ++level) {
      const int distance = std::abs(x[i] - y[level]);
      nearest = distance < least ? level : nearest;
      least = std::min(least, distance);
    }
    out[i] = static_cast<std::int16_t>(nearest);
  }
  return {};
}

Events triple_rate(In x, In, Out out, int n) {
  Tally e;
  for (int i = 0; i < n / 3; ++i) {
    for (int phase = 0; phase < 3; ++phase)
      out[3 * i + phase] = e.narrow(x[i] * 256 + (x[i + 1] - x[i]) * phase * 85, 8);
  }
  return e.events();
}

Events zero_crossings(In x, In, Out out, int n) {
  for (int i = 0; i < n; ++i) {
    int count = 0;
    for (int t = 0; t < 20; ++t) count += static_cast<int>((x[i + t] ^ x[i + t + 1]) < 0);
    out[i] = static_cast<std::int16_t>(count);
  }
  return {};
}

Events smooth_by_two(In x, In y, Out out, int n) {
  Tally e;
  for (int i = 0; i < n; ++i) {
    std::int64_t acc = 0;
    for (int t = 0; t < 7; ++t) acc += y[t] * x[2 * i + t];
    out[i] = e.narrow(acc, 15);
  }
  return e.events();
}

Events row_distance(In x, In y, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, x += 333) {
    int distance = 0;
    for (int col = 0; col < 333; ++col) distance += std::abs(x[col] - y[col]);
    out[row] = e.narrow(distance, 10);
  }
  return e.events();
}

Events binomial_blur(In x, In, Out out, int n) {
  Tally e;
  const auto held = [&](int i) { return x[std::clamp(i, 0, n - 1)]; };
  for (const int i : {0, 1, n - 2, n - 1})
    out[i] = e.narrow(held(i - 2) + 4 * (held(i - 1) + held(i + 1)) + 6 * x[i] + held(i + 2), 4);
  for (int i = 2; i < n - 2; ++i)
    out[i] = e.narrow(x[i - 2] + 4 * (x[i - 1] + x[i + 1]) + 6 * x[i] + x[i + 2], 4);
  return e.events();
}

Events double_image(In x, In y, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, out += n) {
    const std::int16_t *const from = x + row / 2 * (n / 2), *const gains = y + row % 2 * 2;
    for (int col = 0; col < n / 2; ++col) {
      out[2 * col] = e.mul(from[col], gains[0]);
      out[2 * col + 1] = e.mul(from[col], gains[1]);
    }
  }
  return e.events();
}

Events to_48k(In x, In, Out out, int n) {
  for (int i = 0; i < n; ++i) {
    const int at = i * 147 / 160, part = i * 147 % 160;
    const int sum = x[at] * (160 - part) + x[at + 1] * part;
    out[i] = static_cast<std::int16_t>((sum - (sum < 0 ? 159 : 0)) / 160);
  }
  return {};
}

Events centre_rows(In x, In, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, x += 101, out += 101) {
    int total = 0;
    for (int col = 0; col < 101; ++col) total += x[col];
    const int mean = (total - (total < 0 ? 100 : 0)) / 101;
    for (int col = 0; col < 101; ++col) out[col] = e.add(x[col], -mean);
  }
  return e.events();
}

Events dc_block(In x, In, Out out, int n) {
  Tally e;
  int inputs[5] = {}, results[5] = {};
  for (int t = 0; t < n; ++t, x += 5, out += 5) {
    for (int c = 0; c < 5; ++c) {
      out[c] = results[c] = e.narrow((x[c] - inputs[c]) * 16384 + results[c] * 16302, 14);
      inputs[c] = x[c];
    }
  }
  return e.events();
}

Events best_class(In x, In y, Out out, int n) {
  Tally e;
  for (int row = 0; row < n; ++row, x += 1000) {
    std::int16_t scores[1000], top = -largest_code, first = 1024;
    for (int col = 0; col < 1000; ++col) {
      scores[col] = e.add(x[col], y[col]);
      top = std::max(top, scores[col]);
    }
    for (std::int16_t col = 0; col < 1000; ++col)
      first = std::min<std::int16_t>(first, scores[col] == top ? col : 1024);
    out[2 * row] = top;
    out[2 * row + 1] = first;
  }
  return e.events();
}

Events column_peaks(In x, In, Out out, int n) {
  std::int16_t tops[1024];
  std::copy_n(x, 1024, tops);
  std::fill_n(out, 1024, 0);
  for (int row = 1; row < n; ++row) {
    for (int col = 0; col < 1024; ++col) {
      const std::int16_t v = x[row * 1024 + col];
      out[col] = v > tops[col] ? static_cast<std::int16_t>(row) : out[col];
      tops[col] = std::max(tops[col], v);
    }
  }
  return {};
}

}  // namespace sfjit::bench::plain
