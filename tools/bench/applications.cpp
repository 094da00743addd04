// The workloads of applications.sfk and further.sfk, whose parameters all start (x, y, out, n).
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

std::vector<Variant> matmul_wide_spellings() {
  const auto variant = [](const char* name, std::int64_t n, std::int64_t tile, int largest = 3000) {
    const Input matrix = noise(n * n, largest);
    const std::int64_t tiles = sf::cdiv(n, tile);
    Workload workload = application(name, matrix, matrix, n * n, on({tiles, tiles}), n, nullptr);
    workload.work *= static_cast<double>(n) / 512;
    return Variant{"matmul_wide", workload};
  };
  return {variant("matmul_wide_sums:32x32", 512, 32), variant("matmul_wide_masked", 512, 128),
          variant("matmul_wide_masked:ragged", 500, 128),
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

std::vector<Workload> further_applications() {
  constexpr std::int64_t third = million / 3;
  return {
      application("moving_average", noise(million + 12), unused(), million, on(977), million,
                  plain::moving_average),
      application("row_energy", noise(2000 * 500), unused(), 2000, on(250), 2000,
                  plain::row_energy),
      application("edge_blur", noise(image), unused(), image, on({4, 256}), side, plain::edge_blur),
      application("hold", noise(third + 1), noise(3), million, on(977), million, plain::hold),
      application("resample", noise(million), unused(), million, on(1954), million, plain::resample,
                  nullptr, {{"step", resample_step}}),
      application("bias_rows", noise(27000 * 37), noise(37), 27000 * 37, on(1688), 27000,
                  plain::bias_rows),
      application("envelope", noise(million), unused(), million, on(1), million / 4,
                  plain::envelope),
      application("peak", noise(million), unused(), 10000, on(5000), 5000, plain::peak),
      application("conv3x3_wide", noise((side + 2) * (side + 2)), noise(9, 6000), image,
                  on({8, 128}), side, plain::conv3x3_wide),
      application("interleave", noise(3 * third), noise(3), 3 * third, on(652), third,
                  plain::interleave),
      application("peak_to_peak", noise(million + 9), unused(), million, on(1954), million,
                  plain::peak_to_peak),
      application("moving_rms", noise(million / 4 + 24), unused(), million / 4, on(977),
                  million / 4, plain::moving_rms),
      application("row_likeness", noise((further_rows + 1) * 300), unused(), further_rows,
                  on(further_rows / 2), 300, plain::row_likeness),
      application("erode", noise(image), unused(), image, on({2, 256}), side, plain::erode),
      application("stretch", noise(million), noise(6, 16000), million, on(977), million,
                  plain::stretch),
      application("shrink_image", noise(1152 * 1152), unused(), 768 * 768, on({3, 96}), 768,
                  plain::shrink_image),
      application("scale_rows", noise(further_rows * 75), noise(further_rows), further_rows * 75,
                  on(further_rows / 4), 75, plain::scale_rows),
      application("de_emphasis", noise(600'000), unused(), 600'000, on(1), 100'000,
                  plain::de_emphasis),
      application("loudest_bin", noise(4000 * 257), unused(), 4000, on(1000), 4000,
                  plain::loudest_bin),
      application("pan", noise(480'000), noise(8000), 960'000, on(938), 480'000, plain::pan),
      application("comb_sum", noise(million + 27), unused(), million, on(977), million,
                  plain::comb_sum),
      application("matched_filter", noise(image + 12), noise(13, 4000), image, on(image / 512),
                  image, plain::matched_filter),
      application("row_moments", noise(2600 * 384), unused(), 5200, on(650), 2600,
                  plain::row_moments),
      application("gradient", noise(image), unused(), image, on({4, 256}), side, plain::gradient),
      application("frame_gain", noise(million), noise(6000), million, on(977), million,
                  plain::frame_gain),
      application("varispeed", noise(million), unused(), million, on(3907), million,
                  plain::varispeed, nullptr, {{"step", varispeed_step}}),
      application("unpad_rows", noise(20000 * 48), noise(45), 20000 * 45, on(625), 20000,
                  plain::unpad_rows),
      application("allpass", noise(300'000, 12000), unused(), 300'000, on(1), 100'000,
                  plain::allpass),
      application("nearest_level", noise(image / 4), noise(16), image / 4, on(1024), image / 4,
                  plain::nearest_level),
      application("triple_rate", noise(third + 1), unused(), 3 * third, on(977), 3 * third,
                  plain::triple_rate),
      application("zero_crossings", noise(million + 20), unused(), million, on(1954), million,
                  plain::zero_crossings),
      application("smooth_by_two", noise(million + 7), noise(7, 9000), million / 2, on(977),
                  million / 2, plain::smooth_by_two),
      application("row_distance", noise(3000 * 333), noise(333), 3000, on(375), 3000,
                  plain::row_distance),
      application("binomial_blur", noise(million), unused(), million, on(977), million,
                  plain::binomial_blur),
      application("double_image", noise(image / 4), noise(4), image, on({4, 128}), side,
                  plain::double_image),
      application("to_48k", noise(million), unused(), million, on(977), million, plain::to_48k),
      application("centre_rows", noise(10000 * 101), unused(), 10000 * 101, on(1250), 10000,
                  plain::centre_rows),
      application("dc_block", noise(500'000, 12000), unused(), 500'000, on(1), 100'000,
                  plain::dc_block),
      application("best_class", noise(million), noise(1000, 300), 2000, on(1000), 1000,
                  plain::best_class),
      application("column_peaks", noise(image), unused(), side, on(8), side, plain::column_peaks)};
}

}  // namespace sfjit::bench
