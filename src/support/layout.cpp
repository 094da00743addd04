#include "support/layout.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace sfjit {

Layout lay_out(std::span<const Lifetime> blocks) {
  std::vector<std::size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t block) { return std::pair(blocks[block].first, block); });

  struct Room {
    std::int64_t size, offset;
  };
  Layout layout{std::vector<std::int64_t>(blocks.size())};
  std::multimap<int, Room> taken;                    // by the last step of their use
  std::multimap<std::int64_t, std::int64_t> vacant;  // offsets by size
  for (const std::size_t index : order) {
    const Lifetime& block = blocks[index];
    for (; !taken.empty() && taken.begin()->first < block.first; taken.erase(taken.begin())) {
      vacant.emplace(taken.begin()->second.size, taken.begin()->second.offset);
    }
    Room room{block.size, layout.size};
    if (const auto fit = vacant.lower_bound(block.size);
        fit != vacant.end() && fit->first <= 2 * block.size) {
      room = {fit->first, fit->second};
      vacant.erase(fit);
    } else {
      layout.size += block.size;
    }
    layout.offsets[index] = room.offset;
    taken.emplace(block.last, room);
  }
  return layout;
}

Layout lay_out_largest_first(std::span<const Lifetime> blocks) {
  std::vector<std::size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t at) {
    return std::tuple(-blocks[at].size, blocks[at].first, at);
  });

  using Placed = std::pair<std::int64_t, Lifetime>;
  std::vector<Placed> placed;  // by offset
  Layout layout{std::vector<std::int64_t>(blocks.size())};
  for (const std::size_t index : order) {
    const Lifetime& block = blocks[index];
    if (block.size == 0) break;
    std::int64_t& offset = layout.offsets[index];
    for (const auto& [start, other] : placed) {
      if (start >= offset + block.size) break;
      if (other.first <= block.last && block.first <= other.last)
        offset = std::max(offset, start + other.size);
    }
    placed.emplace(std::ranges::upper_bound(placed, offset, {}, &Placed::first), offset, block);
    layout.size = std::max(layout.size, offset + block.size);
  }
  return layout;
}

}  // namespace sfjit
