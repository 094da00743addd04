#pragma once

#include <string>
#include <vector>

#include "sfjit/sfjit.hpp"
#include "tools/bench/peers.hpp"

namespace sfjit::bench {

struct Input {
  const char* name;
  std::int64_t size;
  int largest_code;
  std::vector<std::int16_t> codes;  // random ones, if there are none
};

struct Workload {
  std::string name;  // the kernel's, then perhaps a colon and a remark
  sf::Launch how;
  sf::Config integers;
  std::vector<Input> inputs;
  std::int64_t output_size;
  double work;  // in any unit that its variants share
  Peer *plain = nullptr, *avx2 = nullptr;
  int peer_n = 0;
};

inline sf::Launch on(const sf::Extent& grid, const sf::Extent& block = {}) { return {grid, block}; }
Workload raced(Workload workload, Peer* plain, Peer* intrinsics = nullptr);

/// Those of kernels.sfk and applications.sfk.
std::vector<Workload> kernels();
std::vector<Workload> applications();
/// Both lists.
std::vector<Workload> workloads();
Workload workload_named(const std::string& name);

/// A workload at another size, or on other data.
struct Variant {
  std::string of;
  Workload workload;
};

std::vector<Variant> tenfold_sizes();
std::vector<Variant> harder_products();

/// A workload with its kernel loaded and its buffers filled.
class Bench {
 public:
  explicit Bench(const Workload& chosen, sf::Device device = {});
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;

  sf::LaunchResult launch(sf::Backend backend = sf::Backend::jit, int threads = 1) const;
  sf::Trace trace() const;
  const sf::Kernel& kernel() const { return kernel_; }
  std::span<const sf::Argument> arguments() const { return arguments_; }

  const Workload workload;
  std::vector<sf::Buffer> inputs;
  const sf::Buffer output;

 private:
  sf::Kernel kernel_;
  std::vector<sf::Argument> arguments_;
};

}  // namespace sfjit::bench
