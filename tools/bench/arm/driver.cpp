// Runs one kernel's library or its plain peer once, for count.py, and prints a digest of the
// result. usage: driver KERNEL library|peer|neither N
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "axpy.h"
#include "fir.h"
#include "fir_wide.h"
#include "matmul.h"
#include "tools/bench/peers.hpp"

namespace {

using namespace sfjit::bench;
using Codes = std::vector<std::int16_t>;

Codes noise(int size, int largest) {
  std::minstd_rand random(size);
  Codes codes(size);
  for (std::int16_t& code : codes)
    code = static_cast<std::int16_t>(static_cast<int>(random() % (2 * largest + 1)) - largest);
  return codes;
}

Events run_library(const std::string& kernel, const Codes& x, const Codes& y, Codes& out, int n) {
  alignas(64) static char scratch[1 << 20];
  sfjit_aot_result result{};
  const auto call = [&](auto function, int grid_x, int grid_y, auto... arguments) {
    function(grid_x, grid_y, 1, arguments..., scratch, sizeof scratch, &result);
  };
  const auto on_buffers = [&](auto function, int grid_x, int grid_y, auto... sizes) {
    call(function, grid_x, grid_y, x.data(), x.size(), y.data(), y.size(), out.data(), out.size(),
         sizes...);
  };
  if (kernel == "axpy")
    call(axpy, n / axpy_BLOCK, 1, axpy_scale, x.data(), x.size(), y.data(), y.size(), out.data(),
         out.size(), n);
  if (kernel == "fir") on_buffers(fir, n / fir_BLOCK, 1, n);
  if (kernel == "fir_wide") on_buffers(fir_wide, n / 1024, 1, n);
  if (kernel == "matmul") on_buffers(matmul, n / matmul_BM, n / matmul_BN, n, n, n);
  return {result.counters.saturated, result.counters.underflow};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const std::string kernel = argv[1], runner = argv[2];
  const int n = std::stoi(argv[3]);
  const bool is_matmul = kernel == "matmul", is_axpy = kernel == "axpy";
  Codes out(is_matmul ? n * n : n);
  const int size = static_cast<int>(out.size());
  const Codes x = noise(size + fir_taps, is_matmul ? 3000 : 32767),
              y = is_matmul || is_axpy ? noise(size, is_axpy ? 32767 : 3000)
                                       : noise(fir_taps, 3000);
  Peer* const peer = is_matmul         ? plain::matmul
                     : is_axpy         ? plain::axpy
                     : kernel == "fir" ? plain::fir
                                       : plain::fir_wide;
  Events events;
  if (runner == "library") events = run_library(kernel, x, y, out, n);
  if (runner == "peer") events = peer(x.data(), y.data(), out.data(), n);
  std::uint64_t digest = events.saturated << 32 ^ events.underflow;
  for (const std::int16_t code : out) digest = digest * 31 + code;
  std::printf("%016lx\n", digest);
}
