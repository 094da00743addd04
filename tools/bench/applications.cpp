// The workloads of applications.sfk, whose parameters all start (x, y, out, n).
#include <cmath>
#include <numbers>

#include "tools/bench/workloads.hpp"

namespace sfjit::bench {
namespace {

constexpr std::int64_t million = 1'000'000, side = 1024, image = side * side;
constexpr double pi = std::numbers::pi;

Input noise(std::int64_t size, int largest = sf::max_code) { return {"", size, largest}; }
Input unused() { return noise(1, 1); }

template <class Formula>
Input table(std::int64_t size, Formula formula) {
  Input input = noise(size);
  for (std::int64_t at = 0; at < size; ++at) {
    const double code = std::round(32768 * formula(static_cast<double>(at)));
    input.codes.push_back(
        static_cast<std::int16_t>(std::clamp<double>(code, -sf::max_code, sf::max_code)));
  }
  return input;
}

Input low_pass() {
  return table(fir_taps, [](double tap) {
    const double angle = pi * (tap - 15.5) / 4;
    return std::sin(angle) / angle * (0.54 - 0.46 * std::cos(2 * pi * tap / 31)) / 4;
  });
}

Input twiddles() {
  return table(256, [](double at) {
    return at < 128 ? std::cos(pi * at / 128) : std::sin(pi * (at - 128) / 128);
  });
}

/// The table of the kernel `tabulated`, for its peer.
Input soft_clip() {
  Input table{"", 2 * sf::max_code + 1, 0, {}};
  for (int code = -sf::max_code; code <= sf::max_code; ++code)
    table.codes.push_back(sf::Scalar(std::tanh(4.0 * code / (sf::max_code + 1))).code());
  return table;
}

Workload application(std::string name, Input x, Input y, std::int64_t output_size,
                     const sf::Launch& how, std::int64_t n, Peer* plain, Peer* intrinsics = nullptr,
                     sf::Config integers = {}) {
  x.name = "x";
  y.name = "y";
  integers["n"] = n;
  return raced({std::move(name),
                how,
                std::move(integers),
                {std::move(x), std::move(y)},
                output_size,
                static_cast<double>(output_size),
                nullptr,
                nullptr,
                static_cast<int>(n)},
               plain, intrinsics);
}

}  // namespace

std::vector<Variant> harder_products() {
  const auto variant = [](const char* name, std::int64_t n, std::int64_t tile, int largest = 3000) {
    const Input matrix = noise(n * n, largest);
    const std::int64_t tiles = sf::cdiv(n, tile);
    Workload workload = application(name, matrix, matrix, n * n, on({tiles, tiles}), n, nullptr);
    workload.work *= static_cast<double>(n) / 512;
    return Variant{"matmul_wide", workload};
  };
  return {variant("matmul_wide_masked:ragged", 500, 128),
          variant("matmul_wide:full_scale", 512, 128, sf::max_code)};
}

std::vector<Workload> applications() {
  constexpr std::int64_t square = 512 * 512;
  const Input matrix = noise(square, 3000);
  return {
      application("fir_wide", noise(million + 32), low_pass(), million, on(977), million,
                  plain::fir_wide, avx2::fir_wide),
      application("matmul_wide", matrix, matrix, square, on({4, 4}), 512, plain::matmul_wide,
                  avx2::matmul_wide),
      application("matmul_wide:64x64", matrix, matrix, square, on({8, 8}), 512, plain::matmul_wide,
                  avx2::matmul_wide, {{"TILE", 64}}),
      application("tabulated", noise(million), soft_clip(), million, on(977), million,
                  plain::tabulated),
      application("tabulated:quiet", noise(million, 4000), soft_clip(), million, on(977), million,
                  plain::tabulated),
      application("biquad", noise(million / 4), unused(), million / 4, on(1), million / 4,
                  plain::biquad),
      application("biquad_bank", noise(million), unused(), million, on(1), million / 32,
                  plain::biquad_bank),
      application("complex_mul", noise(million), noise(million), million, on(977), million / 2,
                  plain::complex_mul),
      application("decimate", noise(million + 16), noise(16, 9000), million / 4, on(489),
                  million / 4, plain::decimate),
      application("echo", noise(million), unused(), million, on(977), million, plain::echo, nullptr,
                  {{"delay", echo_delay}}),
      application("fft", noise(square), twiddles(), square, on(512, 128), 512, plain::fft),
      application("conv3x3", noise(image), noise(9, 12000), image, on({8, 128}), side,
                  plain::conv3x3),
      application("max_pool", noise(image), unused(), image / 4, on({4, 64}), side,
                  plain::max_pool),
      application("gray", noise(3 * million / 2), unused(), million / 2, on(489), million / 2,
                  plain::gray),
      application("matvec", noise(image, 3000), noise(side, 3000), side, on(32), side,
                  plain::matvec, avx2::matvec),
      application("matmul_wrapped", matrix, matrix, square, on(64), 512, plain::matmul,
                  avx2::matmul),
      application("rms_norm", noise(image), noise(side), image, on(side), side, plain::rms_norm),
      application("softmax", noise(image),
                  table(1024, [](double at) { return std::exp(-at / 64); }), image, on(4096), 4096,
                  plain::softmax),
      application("tree_sum", noise(image, 4000), unused(), 4096, on(4096, 256), 4096,
                  plain::tree_sum)};
}

}  // namespace sfjit::bench
