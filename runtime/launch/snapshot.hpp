#pragma once

#include <span>
#include <vector>

#include "ir/execution.hpp"
#include "sfjit/device.hpp"

namespace sfjit::runtime {

/// Copies of a launch's buffers, in which those that overlapped still do.
class Snapshot {
 public:
  explicit Snapshot(std::span<const ir::RawArgument> arguments, sf::Device device = {});

  std::span<const ir::RawArgument> arguments() const { return arguments_; }
  /// The copy of one of the buffers.
  sf::Buffer copy_of(const sf::Buffer& original) const;

 private:
  struct Block {
    const std::int16_t *begin, *end;
    sf::Buffer copy{};
  };

  const Block& block_at(const std::int16_t* address) const;

  std::vector<Block> blocks_;
  std::vector<ir::RawArgument> arguments_;
};

}  // namespace sfjit::runtime
