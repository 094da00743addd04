#include "ir/regions.hpp"

#include <algorithm>

namespace sfjit::ir {
namespace {

const void* end_of(const Region& region) {
  return element_address(region.type, region.data, region.size);
}

std::int64_t index_in(const Region& region, const void* element) {
  return (static_cast<const std::byte*>(element) - static_cast<const std::byte*>(region.data)) /
         size_in_bytes(region.type);
}

std::vector<Region> buffers_of(const Kernel& kernel, std::span<const RawArgument> arguments) {
  std::vector<Region> buffers;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (has_elements(arguments[at]))
      buffers.push_back({arguments[at].data, arguments[at].value, kernel.parameters[at].element});
  }
  return buffers;
}

}  // namespace

Regions::Regions(const Kernel& kernel, std::span<const RawArgument> arguments)
    : Regions(buffers_of(kernel, arguments)) {}

Regions::Regions(std::vector<Region> buffers) {
  std::erase_if(buffers, [](const Region& buffer) { return buffer.size == 0; });
  std::ranges::sort(buffers, {}, &Region::data);
  for (const Region& buffer : buffers) {
    if (regions_.empty() || buffer.data >= end_of(regions_.back())) regions_.push_back(buffer);
    Region& region = regions_.back();
    region.size = std::max(region.size, index_in(region, end_of(buffer)));
  }
}

Regions::Position Regions::find(const void* element) const {
  const auto region = std::ranges::upper_bound(regions_, element, {}, end_of);
  return {static_cast<std::size_t>(region - regions_.begin()), index_in(*region, element)};
}

}  // namespace sfjit::ir
