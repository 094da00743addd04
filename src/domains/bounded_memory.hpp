// A buffer, a shared tile or a table, as a proof knows it. An access whose offset depends on the
// data takes time that is logarithmic in the memory's size, at worst.
#pragma once

#include <vector>

#include "domains/bounds.hpp"

namespace sfjit::domains {

class BoundedMemory {
 public:
  struct Cell {
    Span range{0, 0};
    Symbol symbol = 0;
  };

  explicit BoundedMemory(std::vector<Cell> cells = {}) : cells_(std::move(cells)) {}

  /// To set an element up, before any access.
  Cell& initial(std::int64_t offset) { return cells_[offset]; }
  /// The hull of all that has been written.
  const Span& written() const { return written_; }

  /// What any of these elements may hold. It has a symbol only if it is one cell's.
  Cell read(const Span& offsets);
  /// The element now holds this.
  void write(std::int64_t offset, const Cell& value);
  /// Any of these elements may now hold this, or what it held.
  void may_write(const Span& offsets, const Span& value);

 private:
  void set(std::int64_t offset, const Cell& value);
  /// Node 1 is the root of a tree whose leaves are the cells.
  const Span& hull_at(std::size_t node) const {
    return node < cells_.size() ? hulls_[node] : cells_[node - cells_.size()].range;
  }
  Span hull_of_children(std::size_t node) const {
    return hull_at(2 * node).hull(hull_at(2 * node + 1));
  }
  Span hull_over(const Span& offsets);

  std::vector<Cell> cells_;
  std::vector<Span> hulls_;  // none until a read needs them
  // All the stores to offsets that were not known, as one. A later store does not undo them.
  Span scattered_offsets_{INT64_MAX, INT64_MIN}, scattered_values_{INT64_MAX, INT64_MIN};
  Span written_{INT64_MAX, INT64_MIN};
  // The lanes of a gather mostly ask the same.
  Span last_offsets_{1, 0}, last_hull_;
};

}  // namespace sfjit::domains
