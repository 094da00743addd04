#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "support/elements.hpp"

namespace sfjit::ir {

/// The constants of an sf.table, laid out as generated code reads them.
class Table {
 public:
  /// There is at least one entry. Ints get the narrowest type that holds them all.
  Table(std::span<const std::int64_t> entries, bool holds_codes);
  /// Entries that were rounded from these reals, which are counted in codes or ints too.
  Table(std::span<const std::int64_t> entries, bool holds_codes, std::vector<double> unrounded,
        bool is_function = false);

  ElementType element() const { return element_; }
  std::int64_t size() const { return std::ssize(bytes_) / size_in_bytes(element_) - 1; }
  const Interval& range() const { return range_; }
  /// A copy of the first entry stands before it, for an index that is -32768 where a code should
  /// be.
  const void* data() const { return bytes_.data() + size_in_bytes(element_); }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
  }
  std::int64_t operator[](std::int64_t at) const { return read_element(element_, data(), at); }
  std::vector<std::int64_t> entries() const;

  bool has_reals() const { return !unrounded_.empty(); }
  /// IR text keeps only the entries, which then stand in for the reals.
  double unrounded(std::int64_t at) const {
    return unrounded_.empty() ? static_cast<double>((*this)[at]) : unrounded_[at];
  }
  /// Whether it is that of an sf.tabulate, and so has a value between its entries too.
  bool is_function() const { return is_function_; }
  /// On the straight line through the two nearest.
  double function_at(double offset) const;

  bool operator<(const Table& other) const;

 private:
  Interval range_;
  ElementType element_;
  std::vector<std::byte> bytes_;
  std::vector<double> unrounded_;
  bool is_function_ = false;
};

}  // namespace sfjit::ir
