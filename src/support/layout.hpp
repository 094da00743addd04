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

/// The same in less room, where sizes differ widely, and in quadratic time: the largest first, each
/// at the lowest offset that is free.
Layout lay_out_largest_first(std::span<const Lifetime> blocks);

}  // namespace sfjit
