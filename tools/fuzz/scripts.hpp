// Random host code that launches kernels, as a function to record would.
#pragma once

#include "sfjit/pipeline.hpp"
#include "tools/fuzz/random.hpp"

namespace sfjit::fuzz {

struct Script {
  enum class Role { input, constant, state, zeros, uploaded };

  struct Memory {
    Role role;
    sf::Buffer contents;  // for an input, an example
  };
  struct Slice {
    std::size_t memory;
    std::int64_t start, size;
  };
  struct Launch {
    sf::Kernel kernel;
    sf::Launch how;
    std::vector<std::variant<Slice, sf::Argument>> arguments{};
  };

  /// Zeros for each memory that has this role, in their order.
  std::vector<sf::Buffer> zeros_for(Role role) const;
  /// Gives the outputs. `on_launch` hears of each launch that ends well.
  std::vector<sf::Buffer> run(
      std::span<const sf::Buffer> inputs, std::span<const sf::Buffer> state,
      const std::function<void(const sf::LaunchResult&)>& on_launch = {}) const;
  sf::Pipeline record() const;

  std::vector<Memory> memories;
  std::vector<Launch> launches;
  std::vector<Slice> outputs;
};

/// Its launches are for the interpreter. They share memory, in whole and in part, and some serve
/// more than once.
Script generate_script(Random& random);

sf::Buffer random_contents(Random& random, sf::ElementType type, std::int64_t size);

}  // namespace sfjit::fuzz
