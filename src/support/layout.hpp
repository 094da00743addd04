#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sfjit {

/// A block that is in use from one step to another, both included.
struct Lifetime {
  std::int64_t size = 0;
  int first = 0, last = 0;
};

struct Layout {
  std::vector<std::int64_t> offsets;
  std::int64_t size = 0;
};

/// Places the blocks so that those in use at one step never overlap.
Layout lay_out(std::span<const Lifetime> blocks);

}  // namespace sfjit
