// Traces a kernel from a C++ function, runs it on the host's own memory, and meets a saturation.
#include <cstdint>
#include <iostream>
#include <sfjit/sfjit.hpp>
#include <vector>

namespace {

void axpy(const sf::Value& a, const sf::Pointer& x, const sf::Pointer& y, const sf::Value& n,
          int block) {
  const sf::Value i = sf::program_id(0) * block + sf::arange(0, block);
  const sf::Predicate in_range(i < n);
  y[i] = sf::fma(a, x[i], y[i]);
}

bool run() {
  const sf::Kernel kernel = sf::jit("axpy", {"a", "x", "y", "n", "BLOCK"}, axpy)
                                .autotune({{{"BLOCK", 64}}, {{"BLOCK", 256}}}, {"n"});
  const sf::Launch launch{.grid = [](const sf::Config& config) {
    return sf::cdiv(config.at("n"), config.at("BLOCK"));
  }};

  const sf::Device device;
  std::vector<std::int16_t> mine(1000, 8192);  // each is 0.25
  const sf::Buffer x = device.upload(std::vector(1000, 0.75)), y = device.wrap(mine);

  const sf::LaunchResult result = kernel.launch(launch, 0.5, x, y, y.size());
  std::cout << "y[0] = " << y.values()[0] << ", with BLOCK = " << result.config->at("BLOCK")
            << '\n';
  if (mine[0] != 20480) return false;

  // 0.625 + 0.375 does not fit, and by default that is an error.
  try {
    kernel.launch(launch, 0.5, x, y, y.size());
  } catch (const sf::OverflowError& error) {
    std::cout << error.type() << ": " << error.what() << '\n';
    return mine[0] == sf::max_code;
  }
  return false;
}

}  // namespace

int main() {
  try {
    return run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
