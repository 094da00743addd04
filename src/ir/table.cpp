#include "ir/table.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace sfjit::ir {
namespace {

ElementType narrowest_ints(const Interval& range) {
  if (range.within(value_range(ElementType::int16))) return ElementType::int16;
  return range.within(value_range(ElementType::int32)) ? ElementType::int32 : ElementType::int64;
}

}  // namespace

Table::Table(std::span<const std::int64_t> entries, bool holds_codes)
    : range_{std::ranges::min(entries), std::ranges::max(entries)},
      element_(holds_codes ? ElementType::sf16 : narrowest_ints(range_)),
      bytes_((entries.size() + 1) * size_in_bytes(element_)) {
  for (std::int64_t at = 0; at <= std::ssize(entries); ++at)
    write_element(element_, bytes_.data(), at, entries[std::max<std::int64_t>(at - 1, 0)]);
}

Table::Table(std::span<const std::int64_t> entries, bool holds_codes, std::vector<double> unrounded,
             bool is_function)
    : Table(entries, holds_codes) {
  unrounded_ = std::move(unrounded);
  is_function_ = is_function;
}

double Table::function_at(double offset) const {
  const double left = std::fmin(std::fmax(std::floor(offset), 0), static_cast<double>(size() - 2));
  const double* const pair = &unrounded_[static_cast<std::size_t>(left)];
  return pair[0] + (offset - left) * (pair[1] - pair[0]);
}

std::vector<std::int64_t> Table::entries() const {
  std::vector<std::int64_t> all(size());
  for (std::int64_t at = 0; at < size(); ++at) all[at] = (*this)[at];
  return all;
}

bool Table::operator<(const Table& other) const {
  return std::tie(element_, bytes_, unrounded_) <
         std::tie(other.element_, other.bytes_, other.unrounded_);
}

}  // namespace sfjit::ir
