#include "runtime/launch/snapshot.hpp"

#include <algorithm>

namespace sfjit::runtime {

Snapshot::Snapshot(std::span<const ir::RawArgument> arguments, sf::Device device)
    : arguments_(arguments.begin(), arguments.end()) {
  const auto has_elements = [](const ir::RawArgument& argument) {
    return argument.data && argument.value > 0;
  };
  std::vector<Block> spans;
  for (const ir::RawArgument& argument : arguments) {
    if (has_elements(argument)) spans.push_back({argument.data, argument.data + argument.value});
  }
  std::ranges::sort(spans, {}, &Block::begin);
  for (const Block& span : spans) {
    if (blocks_.empty() || span.begin >= blocks_.back().end) blocks_.push_back(span);
    blocks_.back().end = std::max(blocks_.back().end, span.end);
  }
  for (Block& block : blocks_) {
    block.copy = device.alloc({block.end - block.begin});
    std::copy(block.begin, block.end, block.copy.data());
  }
  for (ir::RawArgument& argument : arguments_) {
    if (!has_elements(argument)) continue;
    const Block& block = block_at(argument.data);
    argument.data = block.copy.data() + (argument.data - block.begin);
  }
}

const Snapshot::Block& Snapshot::block_at(const std::int16_t* address) const {
  return *std::ranges::upper_bound(blocks_, address, {}, &Block::end);
}

sf::Buffer Snapshot::copy_of(const sf::Buffer& original) const {
  if (original.size() == 0) return original;
  const Block& block = block_at(original.data());
  const std::int64_t start = original.data() - block.begin;
  return block.copy.slice(start, start + original.size()).reshape(original.shape());
}

}  // namespace sfjit::runtime
