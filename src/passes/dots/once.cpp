#include "passes/dots/once.hpp"

#include "analysis/dependence.hpp"
#include "loops/reads.hpp"

namespace sfjit::passes::dots {

using namespace loops;
using namespace contractions;

Expr is_lasting(Function& function, const Space& space, Expr operand) {
  Graph& graph = function.graph;
  std::vector roots{operand};
  for (int axis = 0; axis < space.rank(); ++axis) {
    if (contains(space.axes_of(operand), axis))
      roots.insert(roots.end(), {space[axis].begin, space[axis].end});
  }
  Expr lasts = graph.truth(true);
  for (const Expr node : nodes_under(roots, ~0U)) {
    if (node->op == Op::variable || node->op == Op::program ||
        (node->op == Op::index && space.axis_of(node) < 0))
      return graph.truth(false);
    if (node->op == Op::read)
      lasts = graph.both(lasts, analysis::is_never_stored(function, access_of(node).memory));
  }
  return lasts;
}

void append_once(Function& function, Expr is_lasting, MemoryId tile, Block work, Block& out) {
  if (is_lasting->is(0)) return append(out, std::move(work));
  Graph& graph = function.graph;
  const Expr zero = graph.constant(0);
  const MemoryId is_done = function.new_tile(1, {0, 1});
  function.memories[tile].is_kept = function.memories[is_done].is_kept = true;
  function.setup.emplace_back(function.store(is_done, zero, zero));
  work.emplace_back(
      function.store(is_done, zero, graph.select(is_lasting, graph.constant(1), zero)));
  const Expr is_due = graph.equals(pin_reads(function, make_read(function, is_done, zero), out), 0);
  out.emplace_back(If{is_due, std::move(work)});
}

}  // namespace sfjit::passes::dots
