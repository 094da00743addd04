#include "runtime/launch/snapshot.hpp"

#include <algorithm>

namespace sfjit::runtime {

Snapshot::Snapshot(const ir::Kernel& kernel, std::span<const ir::RawArgument> arguments,
                   sf::Device device)
    : arguments_(arguments.begin(), arguments.end()) {
  const auto has_elements = [](const ir::RawArgument& argument) {
    return argument.data && argument.value > 0;
  };
  std::vector<Block> spans;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const auto [data, size] = arguments[at];
    const ElementType type = kernel.parameters[at].element;
    if (has_elements(arguments[at]))
      spans.push_back({element_address(type, data, 0), element_address(type, data, size), type});
  }
  std::ranges::sort(spans, {}, &Block::begin);
  for (const Block& span : spans) {
    if (blocks_.empty() || span.begin >= blocks_.back().end) blocks_.push_back(span);
    blocks_.back().end = std::max(blocks_.back().end, span.end);
  }
  for (Block& block : blocks_) {
    block.copy = device.alloc({(block.end - block.begin) / size_in_bytes(block.type)}, block.type);
    std::copy(block.begin, block.end, static_cast<std::byte*>(block.copy.address()));
  }
  for (ir::RawArgument& argument : arguments_) {
    if (!has_elements(argument)) continue;
    const Block& block = block_at(argument.data);
    argument.data =
        element_address(block.type, block.copy.address(), block.index_of(argument.data));
  }
}

const Snapshot::Block& Snapshot::block_at(const void* address) const {
  return *std::ranges::upper_bound(blocks_, static_cast<const std::byte*>(address), {},
                                   &Block::end);
}

sf::Buffer Snapshot::copy_of(const sf::Buffer& original) const {
  if (original.size() == 0) return original;
  const Block& block = block_at(original.address());
  const std::int64_t start = block.index_of(original.address());
  return block.copy.slice(start, start + original.size()).reshape(original.shape());
}

}  // namespace sfjit::runtime
