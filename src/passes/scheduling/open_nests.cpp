// Turns each nest into loops, one for each axis. The axes that its reductions take away come
// innermost, so that each reduction is a carry.
//
// Safe because the loops keep row-major order unless the nest reduces or has another vector axis
// than its last, and in both cases its lanes may run in any order. The sum, least and greatest of
// ints do not depend on order.
#include "loops/reduction.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

class Opener {
 public:
  Opener(Function& function, Nest nest)
      : function_(function), graph_(function.graph), nest_(std::move(nest)) {}

  Block run() {
    unsigned kept = by_lane;
    for_each<Reduce>(nest_.body, [&](const Reduce& reduce) { kept = reduce.offset->varies; });
    for (int axis = 0; axis < limits::rank; ++axis) {
      if (nest_.shape.padded()[axis] > 1) axes_.push_back(axis);
    }
    const auto is_reduced = [&](int axis) { return (kept & by_axis(axis)) == 0; };
    std::ranges::sort(axes_, {}, [&](int axis) {
      return std::tuple(is_reduced(axis), axis == nest_.vector_axis, axis);
    });
    first_reduced_ = std::ranges::find_if(axes_, is_reduced) - axes_.begin();
    name_lanes();

    for (Statement& statement : std::exchange(nest_.body, {})) {
      if (const Reduce* reduce = statement.as<Reduce>()) {
        function_.note(reduce->origin,
                       is_reduced(nest_.vector_axis) ? Path::lane_reduction : Path::axis_reduction);
        reductions_.push_back(*reduce);
      } else {
        nest_.body.push_back(std::move(statement));
      }
    }
    return open(0);
  }

 private:
  void name_lanes() {
    const std::array<Expr, 3> lanes = function_.lanes(nest_.shape);
    Rewriter rename(graph_, by_lane);
    for (const int axis : axes_) {
      indices_[axis] = graph_.new_index(lanes[axis]->range);
      rename.replace(lanes[axis], indices_[axis]);
    }
    rename(nest_.body);
    for (const int axis : axes_) {
      nest_.begin[axis] = rename(nest_.begin[axis]);
      nest_.end[axis] = rename(nest_.end[axis]);
    }
  }

  /// The loops from this depth inwards. Each reduction's value is then its total over them.
  Block open(std::ptrdiff_t depth) {
    if (depth == std::ssize(axes_)) return std::move(nest_.body);
    const int axis = axes_[depth];
    Loop loop{axis == nest_.vector_axis ? Loop::Kind::vector : Loop::Kind::lanes, indices_[axis],
              nest_.begin[axis], nest_.end[axis]};
    loop.has_distinct_stores = nest_.has_distinct_stores;
    loop.body = open(depth + 1);
    if (depth < first_reduced_) return {std::move(loop)};

    Block stores;
    for (Reduce& reduce : reductions_) {
      loop.carries.push_back(
          carry_for(graph_, reduce, graph_.max(graph_.sub(loop.end, loop.begin), 0)->range));
      reduce.value = loop.carries.back().result;
      if (depth == first_reduced_)
        stores.emplace_back(function_.store(reduce.memory, reduce.offset, reduce.value));
    }
    stores.insert(stores.begin(), std::move(loop));
    return stores;
  }

  Function& function_;
  Graph& graph_;
  Nest nest_;
  std::vector<int> axes_;  // outermost first
  std::ptrdiff_t first_reduced_ = 0;
  std::array<Expr, 3> indices_{};
  std::vector<Reduce> reductions_;
};

}  // namespace

void open_nests(Function& function) {
  expand_each<Nest>(function.body, [&](Nest nest, Block& out) {
    append(out, Opener(function, std::move(nest)).run());
  });
}

}  // namespace sfjit::passes
