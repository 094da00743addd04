#pragma once

#include <span>
#include <vector>

#include "ir/execution.hpp"
#include "sfjit/device.hpp"

namespace sfjit::runtime {

/// Copies of a launch's buffers, in which those that overlapped still do. Those have one type.
class Snapshot {
 public:
  Snapshot(const ir::Kernel& kernel, std::span<const ir::RawArgument> arguments,
           sf::Device device = {});

  std::span<const ir::RawArgument> arguments() const { return arguments_; }
  /// The copy of one of the buffers.
  sf::Buffer copy_of(const sf::Buffer& original) const;

 private:
  struct Block {
    const std::byte *begin, *end;
    ElementType type;
    sf::Buffer copy{};

    std::int64_t index_of(const void* element) const {
      return (static_cast<const std::byte*>(element) - begin) / size_in_bytes(type);
    }
  };

  const Block& block_at(const void* address) const;

  std::vector<Block> blocks_;
  std::vector<ir::RawArgument> arguments_;
};

}  // namespace sfjit::runtime
