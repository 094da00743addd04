// The stretches of memory that a launch's buffers lie in. Buffers that overlap share one.
#pragma once

#include <span>
#include <vector>

#include "ir/execution.hpp"

namespace sfjit::ir {

struct Region {
  void* data;
  std::int64_t size;
  ElementType type;
};

class Regions {
 public:
  /// A region, and an element of it.
  struct Position {
    std::size_t region;
    std::int64_t start;
  };

  /// Buffers that overlap have one type.
  Regions(const Kernel& kernel, std::span<const RawArgument> arguments);

  explicit Regions(std::vector<Region> buffers);

  const std::vector<Region>& all() const { return regions_; }
  /// Of an element of one of the buffers.
  Position find(const void* element) const;

 private:
  std::vector<Region> regions_;  // by address
};

/// Whether it is a buffer that is not empty.
inline bool has_elements(const RawArgument& argument) {
  return argument.data && argument.value > 0;
}

}  // namespace sfjit::ir
