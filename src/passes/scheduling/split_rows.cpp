// Where a nest divides its lanes' index by a constant, as threads do to find their row and column,
// and an access would be a gather or a scatter for it, gives the nest both as axes.
//
// Safe because the old index is `columns * row + column`, so the lanes keep their order.
#include "analysis/affine.hpp"
#include "analysis/window.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

bool is_scattered(Function& function, const Statement& statement,
                  const analysis::Varying& varying) {
  const Expr offset = access_of(statement)->offset;
  const int lanes = function.target.lanes;
  if (analysis::progression(function.graph, offset, varying).kind !=
      analysis::Progression::Kind::irregular)
    return false;
  if (!function.target.has(shuffles)) return true;
  const auto pattern = analysis::lane_pattern(function.graph, offset, varying, lanes);
  if (!statement.as<Load>()) return !pattern || pattern->span() > 2L * lanes;
  return !(pattern && pattern->span() <= analysis::longest_short_stride * lanes) &&
         !analysis::window_of(function, offset, varying, lanes);
}

/// The length of the rows that would serve a scattered access, or 0.
std::int64_t find_columns(Function& function, const Nest& nest, Expr lane) {
  const analysis::Varying varying(nest.body, lane);
  const std::int64_t extent = nest.shape.lanes();
  for (const Statement& statement : nest.body) {
    const Access* const access = access_of(statement);
    if (!access) continue;
    for (const auto& term : analysis::decompose(function.graph, access->offset, by_lane).terms) {
      const std::int64_t columns = analysis::constant_divisor(term.atom);
      if (term.atom->inputs[0] == lane && columns >= fewest_lanes && columns < extent &&
          extent % columns == 0 && is_scattered(function, statement, varying))
        return columns;
    }
  }
  return 0;
}

void split(Function& function, Nest& nest) {
  const auto is_plain = [](const Statement& each) { return is_flat(each) && !each.as<Reduce>(); };
  const std::int64_t extent = nest.shape.lanes();
  if (extent != nest.shape.padded()[2] || extent == 1 || nest.begin[0] ||
      !std::ranges::all_of(nest.body, is_plain))
    return;
  Graph& graph = function.graph;
  const Expr flat = graph.lane(2, extent);
  const std::int64_t columns = find_columns(function, nest, flat);
  if (columns == 0) return;

  nest.shape = {1, extent / columns, columns};
  const auto [unused, row, column] = function.lanes(nest.shape);
  Rewriter rename(graph, by_lane);
  rename.replace(flat, graph.add(graph.mul(row, columns), column));
  rename.replace(graph.make(Op::floordiv, flat, columns), row);
  rename.replace(graph.make(Op::mod, flat, columns), column);
  rename(nest.body);
}

}  // namespace

void split_rows(Function& function) {
  for_each<Nest>(function.body, [&](Nest& nest) { split(function, nest); });
}

}  // namespace sfjit::passes
