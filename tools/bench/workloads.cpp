#include "tools/bench/workloads.hpp"

#include <algorithm>
#include <stdexcept>

#include "files/buffers.hpp"

namespace sfjit::bench {
namespace {

constexpr std::string_view kernel_source =
#include "kernels.inc"
    ;

constexpr std::int64_t million = 1'000'000;
constexpr int full = sf::max_code;

/// `n` values, `per_program` at a time.
Workload stream(std::string name, std::vector<Input> inputs, std::int64_t n,
                std::int64_t per_program, sf::Config constants) {
  const bool thread_style = constants.empty();
  constants["n"] = n;
  return {std::move(name),
          thread_style ? on(sf::cdiv(n, per_program), per_program) : on(sf::cdiv(n, per_program)),
          std::move(constants),
          std::move(inputs),
          n,
          static_cast<double>(n),
          nullptr,
          nullptr,
          static_cast<int>(n)};
}

std::vector<Input> pair(std::int64_t n) { return {{"x", n, full}, {"y", n, full}}; }

Workload axpy(std::string name, std::int64_t block, std::int64_t n = million) {
  return stream(std::move(name), pair(n), n, block, {{"BLOCK", block}});
}

Workload fir(std::string name, std::int64_t block, std::int64_t n = million) {
  return stream(std::move(name), {{"x", n + fir_taps - 1, full}, {"taps", fir_taps, 9000}}, n,
                block, {{"TAPS", fir_taps}, {"BLOCK", block}});
}

Workload lookup(std::string name, std::int64_t block) {
  return stream(std::move(name), {{"x", million, full}, {"table", 1024, full}}, million, block,
                {{"BLOCK", block}});
}

Workload matmul(std::string name, std::int64_t m, std::int64_t n, const sf::Dim3& tile,
                int largest = 3000) {
  return {std::move(name),
          on({sf::cdiv(m, tile.x), sf::cdiv(n, tile.y)}),
          {{"M", m}, {"N", n}, {"K", n}, {"BM", tile.x}, {"BN", tile.y}, {"BK", tile.z}},
          {{"a", m * n, largest}, {"b", n * n, largest}},
          m * n,
          static_cast<double>(m * n * n),
          nullptr,
          nullptr,
          static_cast<int>(n)};
}

Workload matmul_threads(std::string name, std::int64_t tile) {
  constexpr std::int64_t n = 256;
  return {std::move(name),
          on({n / tile, n / tile}, {tile, tile}),
          {{"N", n}, {"TILE", tile}},
          {{"a", n * n, 6000}, {"b", n * n, 6000}},
          n * n,
          n * n * n,
          nullptr,
          nullptr,
          n};
}

Workload row_sums(std::string name, std::int64_t rows, std::int64_t length, sf::Config constants) {
  const sf::Launch how = on(sf::cdiv(rows, constants.at("ROWS")));
  return {std::move(name),
          how,
          std::move(constants),
          {{"x", rows * length, 2500}},
          rows,
          static_cast<double>(rows * length),
          nullptr,
          nullptr,
          static_cast<int>(rows)};
}

Workload transpose(std::string name, std::int64_t n, std::int64_t tile) {
  return {std::move(name),
          on({sf::cdiv(n, tile), sf::cdiv(n, tile)}),
          {{"N", n}, {"TILE", tile}},
          {{"x", n * n, full}},
          n * n,
          static_cast<double>(n * n),
          nullptr,
          nullptr,
          static_cast<int>(n)};
}

}  // namespace

Workload raced(Workload workload, Peer* plain, Peer* intrinsics) {
  workload.plain = plain;
  workload.avx2 = avx2::can_run() ? intrinsics : nullptr;
  return workload;
}

std::vector<Workload> workloads() {
  std::vector<Workload> all = kernels();
  std::ranges::move(applications(), std::back_inserter(all));
  return all;
}

std::vector<Workload> kernels() {
  return {raced(axpy("axpy", 1024), plain::axpy, avx2::axpy),
          raced(stream("axpy_threads", pair(million), million, 256, {}), plain::axpy, avx2::axpy),
          raced(axpy("residual", 1024), plain::residual),
          raced(fir("fir", 1024), plain::fir, avx2::fir),
          raced(matmul("matmul", 512, 512, {64, 64, 64}), plain::matmul, avx2::matmul),
          raced(matmul("matmul:saturating", 512, 512, {64, 64, 64}, 20000), plain::matmul,
                avx2::matmul),
          raced(matmul_threads("matmul_threads", 16), plain::matmul_threads),
          raced(row_sums("row_sums", 4096, row_length, {{"ROWS", 32}, {"COLS", row_length}}),
                plain::row_sums),
          raced(lookup("lookup", 1024), plain::lookup),
          raced(transpose("transpose", 1024, 64), plain::transpose)};
}

std::vector<Variant> tenfold_sizes() {
  return {{"axpy", axpy("axpy:tenfold", 1024, 10 * million)},
          {"fir", fir("fir:tenfold", 1024, 10 * million)},
          {"matmul", matmul("matmul:tenfold", 5120, 512, {64, 64, 64})},
          {"row_sums",
           row_sums("row_sums:tenfold", 40960, row_length, {{"ROWS", 32}, {"COLS", row_length}})}};
}

Workload workload_named(const std::string& name) {
  for (const Workload& workload : workloads()) {
    if (workload.name == name) return workload;
  }
  throw std::runtime_error("there is no workload '" + name + "'");
}

Bench::Bench(const Workload& chosen, sf::Device device)
    : workload(chosen),
      output(device.alloc({workload.output_size})),
      kernel_(sf::Module::from_source(kernel_source, "kernels.sfk")
                  .kernel(workload.name.substr(0, workload.name.find(':')))) {
  for (const Input& input : workload.inputs) {
    inputs.push_back(device.upload_codes(
        input.codes.empty()
            ? files::random_buffer({input.size}, inputs.size(), input.largest_code).codes()
            : input.codes));
  }
  for (std::size_t at = 0; at < inputs.size(); ++at)
    arguments_.push_back(sf::arg(workload.inputs[at].name, inputs[at]));
  for (const auto& [name, value] : workload.integers) arguments_.push_back(sf::arg(name, value));
  if (workload.name.starts_with("axpy"))
    arguments_.push_back(sf::arg("a", sf::Scalar::from_code(axpy_scale)));
  arguments_.push_back(sf::arg("out", output));
}

sf::LaunchResult Bench::launch(sf::Backend backend, int threads) const {
  return kernel_.launch({workload.how.grid, workload.how.block, backend, threads}, arguments_);
}

sf::Trace Bench::trace() const { return kernel_.trace(workload.how, arguments_); }

}  // namespace sfjit::bench
