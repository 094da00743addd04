#include "runtime/reports/twin_store.hpp"

#include "support/elements.hpp"
#include "support/fork_gate.hpp"
#include "support/internals.hpp"
#include "support/place.hpp"

namespace sfjit::runtime {
namespace {

std::int64_t offset_of(const sf::Buffer& buffer, std::int64_t index) {
  if (buffer.contiguous()) return index;
  std::int64_t offset = 0;
  for (std::size_t axis = buffer.shape().size(); axis-- > 0; index /= buffer.shape()[axis])
    offset += index % buffer.shape()[axis] * buffer.strides()[axis];
  return offset;
}

}  // namespace

TwinStore& TwinStore::of(const sf::Twins& twins) {
  if (!sf::Internals::state(twins)) refuse("these twins have been moved from");
  return *static_cast<TwinStore*>(sf::Internals::state(twins).get());
}

template <class Visit>
void TwinStore::for_each_cell(const sf::Buffer& buffer, bool creates, Visit visit) {
  const ElementType type = buffer.element_type();
  const std::uintptr_t first =
      reinterpret_cast<std::uintptr_t>(buffer.address()) / size_in_bytes(type);
  for (std::int64_t index = 0; index < buffer.size();) {
    const ShortLock lock(mutex_);
    const std::uintptr_t number = (first + offset_of(buffer, index)) / page_size;
    const auto page =
        creates ? pages_.try_emplace({type, number}).first : pages_.find({type, number});
    for (; index < buffer.size(); ++index) {
      const std::uintptr_t position = first + offset_of(buffer, index);
      if (position / page_size != number) break;
      visit(index, page == pages_.end() ? nullptr : &page->second[position % page_size]);
    }
  }
}

std::vector<bool> TwinStore::read(const sf::Buffer& buffer, double* twins) {
  const std::vector<std::int64_t> elements = buffer.ints();
  std::vector<bool> has_twin(elements.size());
  for_each_cell(buffer, /*creates=*/false, [&](std::int64_t index, const Cell* cell) {
    has_twin[index] = cell && cell->twin != no_twin && cell->element == elements[index];
    twins[index] = has_twin[index] ? cell->twin : static_cast<double>(elements[index]);
  });
  return has_twin;
}

void TwinStore::write(const sf::Buffer& buffer, std::span<const std::int64_t> elements,
                      const double* twins, const std::vector<bool>& has_twin) {
  for_each_cell(buffer, /*creates=*/true, [&](std::int64_t index, Cell* cell) {
    *cell = {elements[index], has_twin.empty() || has_twin[index] ? twins[index] : no_twin};
  });
  const ShortLock lock(mutex_);
  owners_.insert(sf::Internals::owner(buffer));
}

void TwinStore::add(sf::AccuracyReport report) {
  const ShortLock lock(mutex_);
  reports_.push_back(std::move(report));
}

std::vector<sf::AccuracyReport> TwinStore::reports() {
  std::vector<sf::AccuracyReport> copies;
  for (;;) {
    const ShortLock lock(mutex_);
    if (copies.size() == reports_.size()) return copies;
    copies.push_back(reports_[copies.size()]);
  }
}

sf::AccuracyReport TwinStore::latest_report() {
  const ShortLock lock(mutex_);
  return reports_.back();
}

}  // namespace sfjit::runtime
