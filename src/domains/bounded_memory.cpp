#include "domains/bounded_memory.hpp"

namespace sfjit::domains {

Span BoundedMemory::hull_over(const Span& offsets) {
  if (offsets == last_offsets_) return last_hull_;
  const std::size_t size = cells_.size();
  if (hulls_.empty()) {
    hulls_.resize(size);
    for (std::size_t node = size - 1; node > 0; --node) hulls_[node] = hull_of_children(node);
  }
  Span hull = cells_[offsets.low].range;
  for (std::size_t first = size + offsets.low, stop = size + offsets.high + 1; first < stop;
       first /= 2, stop /= 2) {
    if (first % 2 != 0) hull = hull.hull(hull_at(first++));
    if (stop % 2 != 0) hull = hull.hull(hull_at(--stop));
  }
  last_offsets_ = offsets;
  return last_hull_ = hull;
}

BoundedMemory::Cell BoundedMemory::read(const Span& offsets) {
  const Cell stored = offsets.is_point() ? cells_[offsets.low] : Cell{hull_over(offsets)};
  if (offsets.meet(scattered_offsets_).empty()) return stored;
  return {stored.range.hull(scattered_values_)};
}

void BoundedMemory::write(std::int64_t offset, const Cell& value) {
  written_ = written_.hull(value.range);
  set(offset, value);
}

void BoundedMemory::set(std::int64_t offset, const Cell& value) {
  cells_[offset] = value;
  if (hulls_.empty()) return;
  last_offsets_ = {1, 0};
  for (std::size_t node = (cells_.size() + offset) / 2; node > 0; node /= 2) {
    const Span hull = hull_of_children(node);
    if (std::exchange(hulls_[node], hull) == hull) break;
  }
}

void BoundedMemory::may_write(const Span& offsets, const Span& value) {
  written_ = written_.hull(value);
  if (offsets.is_point()) return set(offsets.low, {cells_[offsets.low].range.hull(value)});
  scattered_offsets_ = scattered_offsets_.hull(offsets);
  scattered_values_ = scattered_values_.hull(value);
}

}  // namespace sfjit::domains
