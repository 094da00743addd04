#include "runtime/launch/snapshot.hpp"

#include <algorithm>
#include <cstring>

namespace sfjit::runtime {

Snapshot::Snapshot(const ir::Kernel& kernel, std::span<const ir::RawArgument> arguments,
                   sf::Device device)
    : regions_(kernel, arguments), arguments_(arguments.begin(), arguments.end()) {
  for (const auto& [data, size, type] : regions_.all()) {
    const sf::Buffer& copy = copies_.emplace_back(device.alloc({size}, type));
    std::memcpy(copy.address(), data, size * size_in_bytes(type));
  }
  for (ir::RawArgument& argument : arguments_) {
    if (!has_elements(argument)) continue;
    const auto [region, start] = regions_.find(argument.data);
    argument.data =
        element_address(copies_[region].element_type(), copies_[region].address(), start);
  }
}

sf::Buffer Snapshot::copy_of(const sf::Buffer& original) const {
  if (original.size() == 0) return original;
  const auto [region, start] = regions_.find(original.address());
  return copies_[region].slice(start, start + original.size()).reshape(original.shape());
}

bool Snapshot::has_same_contents(const Snapshot& other) const {
  return std::ranges::equal(copies_, other.copies_, [](const sf::Buffer& a, const sf::Buffer& b) {
    return std::memcmp(a.address(), b.address(), a.size() * size_in_bytes(a.element_type())) == 0;
  });
}

}  // namespace sfjit::runtime
