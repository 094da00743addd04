// The exact matrix product against OpenBLAS's float32, which is loaded only if it is installed.
#include <dlfcn.h>

#include <cstdlib>

#include "tools/bench/suites.hpp"
#include "tools/bench/workloads.hpp"

namespace sfjit::bench {
namespace {

using Sgemm = void(int order, int a_layout, int b_layout, int m, int n, int k, float alpha,
                   const float* a, int a_pitch, const float* b, int b_pitch, float beta, float* c,
                   int c_pitch);
constexpr int row_major = 101, not_transposed = 111;

std::vector<float> floats_of(const sf::Buffer& buffer) {
  const std::vector<double> values = buffer.values();
  return {values.begin(), values.end()};
}

}  // namespace

Table against_blas(const Settings& settings) {
  Table table{"blas",
              "How many times as long OpenBLAS's sgemm takes, on one thread",
              {"jit_us", "x_sgemm"}};
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
  void* const library = dlopen("libopenblas.so.0", RTLD_NOW);
  if (!library) {
    sf::warn("the suite 'blas' needs OpenBLAS, such as Debian's libopenblas0-serial");
    return table;
  }
  auto* const sgemm = reinterpret_cast<Sgemm*>(dlsym(library, "cblas_sgemm"));
  const Bench bench(workload_named("matmul_wide"));
  const int n = bench.workload.peer_n;
  const std::vector<float> a = floats_of(bench.inputs[0]), b = floats_of(bench.inputs[1]);
  std::vector<float> c(a.size());
  const auto multiply = [&] {
    sgemm(row_major, not_transposed, not_transposed, n, n, n, 1, a.data(), n, b.data(), n, 0,
          c.data(), n);
  };
  const std::vector<double> best =
      race({[&] { return bench.launch().time.launch; }, [&] { return timed(multiply); }},
           settings.rounds, streak);
  table.rows.push_back({bench.workload.name, {best[0], best[1] / best[0]}});
  return table;
}

}  // namespace sfjit::bench
