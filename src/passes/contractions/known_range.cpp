#include "passes/contractions/known_range.hpp"

#include "analysis/sums.hpp"
#include "passes/contractions/known_operand.hpp"

namespace sfjit::passes::contractions {

using namespace loops;

Interval known_range(Function& function, const Contraction& contraction, const ir::Shape& shape,
                     const Interval& range) {
  const Contraction::Sum& sum = contraction.sums[0];
  const Interval narrow = range_of(Element::i32);
  if (sum.op != Op::add || range.within(narrow) ||
      limits::rank + contraction.axes.size() > most_axes)
    return range;

  Graph& graph = function.graph;
  std::vector<Axis> axes;
  Rewriter rename(graph, by_lane);
  const auto add_axis = [&](Expr index, Wide extent) {
    axes.push_back({index, static_cast<int>(extent), graph.constant(0),
                    graph.constant(static_cast<std::int64_t>(extent))});
  };
  for (const Expr lane : function.lanes(shape)) {
    if (lane->constant()) continue;
    add_axis(graph.new_index(lane->range), lane->range.high + 1);
    rename.replace(lane, axes.back().index);
  }
  const auto outputs = static_cast<int>(axes.size());
  Wide depth = 1;
  for (const auto& [index, count] : contraction.axes) {
    depth *= count->range.high;
    if (depth < 1 || depth > limits::known_elements) return range;
    add_axis(index, count->range.high);
  }
  const Space space(graph, std::move(axes), outputs);

  Wide bound = 0;
  for (const analysis::Term& term :
       analysis::terms_of(rename(sum.term), [](Expr) { return true; })) {
    Wide least = term.value->range.magnitude() * depth;
    for (const int side : {0, 1}) {
      if (term.value->op != Op::mul || !term.value->inputs[1 - side]->range.within(narrow))
        continue;
      if (const auto weights = KnownOperand::of(function, space, term.value->inputs[side]))
        least = std::min(least, weights->total() * term.value->inputs[1 - side]->range.magnitude());
    }
    bound += least;
    if (bound > narrow.high) return range;
  }
  return range.meet(Interval::up_to(bound));
}

}  // namespace sfjit::passes::contractions
