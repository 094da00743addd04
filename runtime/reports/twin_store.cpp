#include "runtime/reports/twin_store.hpp"

#include <cmath>

#include "runtime/launch/fixed_reals.hpp"
#include "support/elements.hpp"
#include "support/fork_gate.hpp"
#include "support/internals.hpp"
#include "support/place.hpp"

namespace sfjit::runtime {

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
  const std::vector<double> reals = reals_of(buffer);
  for (std::size_t index = 0; index < reals.size(); ++index) {
    if (has_twin[index] || std::isnan(reals[index])) continue;
    has_twin[index] = true;
    twins[index] = reals[index];
  }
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

void TwinStore::copy(TwinStore& source, const sf::Buffer& from, const sf::Buffer& to) {
  std::vector<double> twins(from.size());
  const std::vector<bool> has_twin = source.read(from, twins.data());
  write(to, to.ints(), twins.data(), has_twin);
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
