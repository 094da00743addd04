#include "passes/dots/dots.hpp"

#include "analysis/affine.hpp"
#include "loops/reads.hpp"
#include "passes/dots/planner.hpp"
#include "passes/dots/traversal.hpp"

namespace sfjit::passes::dots {
namespace {

using namespace loops;
using namespace contractions;

/// Turns an axis around if the most elements lie backwards along it, as a convolution's inputs do.
void run_forwards(Graph& graph, const Space& space, int axis, std::span<Contraction::Sum> sums) {
  double forwards = 0;
  for (const Contraction::Sum& sum : sums) {
    for (const Expr read : reads_under({&sum.term, 1})) {
      const Expr stride =
          analysis::decompose(graph, read->inputs[0], by_trip).coefficient_of(space[axis].index);
      if (stride && (stride->is(1) || stride->is(-1)))
        forwards += static_cast<double>(stride->immediate) * points_of(space, space.axes_of(read));
    }
  }
  if (forwards >= 0) return;
  const Expr backwards = graph.sub(graph.sub(space[axis].end, 1), space[axis].index);
  for (Contraction::Sum& sum : sums)
    sum.term = substitute(graph, sum.term, space[axis].index, backwards);
}

}  // namespace

void generate(Function& function, Task task, Block& out) {
  if (function.version == Version::checked || std::ssize(task.axes) > most_axes)
    return write(function, task, plain_plan(function.graph, task), out);

  const Space space(function.graph, task.axes, task.outputs);
  space.pin_uniform_reads(function, task.sums, out);
  for (int axis = task.outputs; axis < space.rank(); ++axis)
    run_forwards(function.graph, space, axis, task.sums);

  Planner planner(function, space, task);
  const Plan exact = planner.best();
  const std::optional<Plan> narrow = planner.in_narrow_lanes();
  constexpr double worth_a_version = 0.85;
  if (!narrow || narrow->cost > worth_a_version * exact.cost)
    return write(function, task, exact, out);

  If choice{planner.fits_narrow_lanes(out)};
  write(function, task, exact, choice.otherwise);
  for (const Contraction::Sum& sum : task.sums) function.note(sum.origin, Path::bounded_weights);
  write(function, task, *narrow, choice.then);
  out.emplace_back(std::move(choice));
}

}  // namespace sfjit::passes::dots
