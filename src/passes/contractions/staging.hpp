// A copy of an operand in the scratch, with each of its elements once. Masks, clamps, wraps and
// gathers are then paid for by the copy, and the inner loop reads plain memory.
#pragma once

#include "analysis/progression.hpp"
#include "passes/contractions/space.hpp"

namespace sfjit::passes::contractions {

/// By default a copy keeps the order of the memory that it comes from.
struct StagingOrder {
  std::span<const int> innermost{};  // axes, the last of which runs fastest
  bool repeats = false;              // whether each window gets its own copy of what they share
};

class Staging {
 public:
  Staging(loops::Function& function, const Space& space, Expr operand,
          const StagingOrder& order = {});

  std::int64_t size() const { return size_; }
  /// About what it would be if the axes had other extents.
  std::int64_t size_for(const Point& extents) const;
  /// The elements that the copy's innermost loop moves.
  std::int64_t row() const { return coordinates_.empty() ? 1 : coordinates_.back().size; }
  /// Whether they lie far apart in memory.
  bool gathers() const { return distance_ > analysis::longest_short_stride; }
  bool is_contiguous() const { return distance_ == 1; }
  loops::MemoryId tile() const { return tile_; }
  /// The operand, as a read of the copy.
  Expr read() const { return read_; }

  void copy(loops::Block& out) const;
  /// The same, but elements that no live point reads become 0.
  void fill(loops::Block& out) const;
  /// Whether `peak` can read the operand where it is.
  bool is_one_nest() const { return std::ssize(coordinates_) <= limits::rank; }
  /// The greatest magnitude of a live element.
  Expr peak(bool is_filled, loops::Block& out) const;

 private:
  /// An axis of the copy. It stands for a sum of indices, such as `2 * output + tap`.
  struct Coordinate {
    int unit;  // the axis whose coefficient is 1
    std::array<std::int64_t, most_axes> coefficients{};
    std::int64_t low = 0, size;
    AxisSet axes;
  };

  bool is_plain_read() const;
  bool merge_two(const Space::Slopes& slopes);
  std::pair<Expr, Expr> live_part(const Coordinate& coordinate) const;
  /// A nest over the live elements, in loops if need be. `use` takes one's position and value.
  void for_each_element(const std::function<loops::Statement(Expr, Expr)>& use,
                        loops::Block& out) const;

  loops::Function* function_;
  const Space* space_;
  Expr operand_;
  std::vector<Coordinate> coordinates_;  // outermost first
  std::int64_t size_ = 1;
  Wide distance_ = 0;  // in memory, between the neighbours of a row
  loops::MemoryId tile_;
  Expr read_;
};

}  // namespace sfjit::passes::contractions
