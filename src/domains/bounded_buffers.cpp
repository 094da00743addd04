#include "domains/bounded_buffers.hpp"

#include "domains/exact.hpp"

namespace sfjit::domains {

BoundedBuffers::BoundedBuffers(ir::Regions regions) : regions_(std::move(regions)) {
  for (const auto& [data, size, type] : regions_.all()) {
    first_symbols_.push_back(last_symbol + 1);
    last_symbol += size;
    std::vector<BoundedMemory::Cell> cells;
    cells.reserve(size);
    for (std::int64_t at = 0; at < size; ++at)
      cells.push_back({Bounds::known(loaded_element(type, data, at)).range});
    memories_.emplace_back(std::move(cells));
  }
}

void BoundedBuffers::set_range(const ir::Region& elements, const Span& range) {
  if (elements.size == 0) return;
  const auto [region, start] = regions_.find(elements.data);
  for (std::int64_t index = start; index < start + elements.size; ++index) {
    BoundedMemory::Cell& cell = memories_[region].initial(index);
    cell = {cell.symbol != 0 ? cell.range.clamped(range) : range, first_symbols_[region] + index};
  }
}

Symbol BoundedBuffers::symbol_at(const void* element) const {
  const auto [region, start] = regions_.find(element);
  return first_symbols_[region] + start;
}

}  // namespace sfjit::domains
