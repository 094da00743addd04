// Gives each nest the axis along which its vectors cost least.
//
// Safe because an axis other than the last is taken only where the lanes may run in any order.
#include "analysis/dependence.hpp"
#include "analysis/progression.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using analysis::Progression;

// In instructions for each vector, roughly.
constexpr double transposing = 8, gathering = 30, by_distances = 4, testing = 4,
                 reducing_across = 10;

double access_cost(Function& function, const Statement& statement,
                   const analysis::Varying& varying) {
  const Access& access = *access_of(statement);
  const Progression steps = analysis::progression(function.graph, access.offset, varying);
  if (!function.target.has(shuffles)) {
    const bool is_adjacent = steps.kind == Progression::Kind::uniform || steps.short_stride() == 1;
    if (function.target.lanes > 1) return is_adjacent ? 1 : by_distances;
    return (is_adjacent ? 1 : 2) + (varying(access.mask) ? testing : 0);
  }
  if (const auto stride = steps.short_stride())
    return static_cast<double>(3 * std::abs(*stride) - 2);
  if (steps.kind == Progression::Kind::affine)
    return function.memories[access.memory].element == Element::i16 ? transposing : gathering;
  if (steps.kind == Progression::Kind::irregular || !statement.as<Load>()) return gathering;
  return steps.kind == Progression::Kind::uniform ? 1 : 2;
}

double cost_along(Function& function, const Nest& nest, int axis) {
  const std::int64_t extent = nest.shape.padded()[axis];
  const int lanes = function.target.lanes_for(extent);
  const analysis::Varying varying(nest.body, function.lanes(nest.shape)[axis]);
  double each_vector = 0, each_row = 2;
  for_each_statement(nest.body, [&](const Statement& statement) {
    each_vector += 2;
    if (const Reduce* reduce = statement.as<Reduce>()) {
      if (!varying(reduce->offset)) each_row += reducing_across;
    } else if (access_of(statement)) {
      each_vector += access_cost(function, statement, varying);
    }
  });
  const std::int64_t vectors = (extent + lanes - 1) / lanes, rows = nest.shape.lanes() / extent;
  return static_cast<double>(rows) * (each_row + static_cast<double>(vectors) * each_vector);
}

void choose(Function& function, Nest& nest) {
  const auto is_staircase = [](Expr limit) { return limit && (limit->varies & by_lane) != 0; };
  std::vector<int> axes;
  for (int axis = limits::rank - 1; axis >= 0; --axis) {
    if (nest.shape.padded()[axis] > 1) axes.push_back(axis);
  }
  nest.vector_axis = axes.front();
  if (axes.size() == 1 || std::ranges::any_of(nest.begin, is_staircase) ||
      std::ranges::any_of(nest.end, is_staircase))
    return;
  const int best =
      std::ranges::min(axes, {}, [&](int axis) { return cost_along(function, nest, axis); });
  if (best != nest.vector_axis && analysis::is_reorderable(function, nest)) nest.vector_axis = best;
}

}  // namespace

void choose_vector_axes(Function& function) {
  for_each<Nest>(function.body, [&](Nest& nest) { choose(function, nest); });
}

}  // namespace sfjit::passes
