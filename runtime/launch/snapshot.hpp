#pragma once

#include <span>
#include <vector>

#include "ir/regions.hpp"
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
  /// For another snapshot of the same buffers.
  bool has_same_contents(const Snapshot& other) const;

 private:
  ir::Regions regions_;
  std::vector<sf::Buffer> copies_;  // by region
  std::vector<ir::RawArgument> arguments_;
};

}  // namespace sfjit::runtime
