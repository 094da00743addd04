#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "ir/execution.hpp"
#include "tools/fuzz/case.hpp"

namespace sfjit::fuzz {

/// One backend's own copy of a launch's memory. Each block lies between two pages that fault, flush
/// against one of them.
class GuardedMemory {
 public:
  explicit GuardedMemory(const Launch& launch);

  std::span<const ir::RawArgument> arguments() const { return arguments_; }
  /// Each block, with the bytes around it.
  std::vector<std::span<std::byte>> pages() const;
  /// Writes the elements, as they now are, back into the launch that they came from.
  void save(Launch& launch) const;
  /// Also in the bytes around the blocks.
  bool operator==(const GuardedMemory& other) const;

 private:
  struct Mapping {
    std::shared_ptr<void> owner;
    std::span<std::byte> pages;
    void* data;
  };
  static Mapping map(const MemoryBlock& block, bool guard_after);

  std::vector<Mapping> mappings_;
  std::vector<ir::RawArgument> arguments_;
};

}  // namespace sfjit::fuzz
