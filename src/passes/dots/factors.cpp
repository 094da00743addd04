#include "passes/dots/factors.hpp"

#include "analysis/affine.hpp"
#include "loops/reads.hpp"
#include "passes/dots/operands.hpp"
#include "passes/vectors/vector_body.hpp"

namespace sfjit::passes::dots {
namespace {

using namespace loops;

/// Offsets that differ by a constant then share the rest, and equal ones are one node.
Expr with_constant_last(Graph& graph, Expr offset) {
  analysis::Affine form = analysis::decompose(graph, offset, by_trip | by_lane);
  analysis::Affine rest = analysis::decompose(graph, form.base, Rewriter::everywhere);
  const Expr constant = std::exchange(rest.base, graph.constant(0));
  form.base = rest.sum(graph);
  return graph.add(form.sum(graph), constant);
}

Expr negated(Graph& graph, Expr codes) {
  const Expr zero = graph.constant(0);
  const auto saturated = [&](Expr pair) {
    return graph.make(Op::clamped_sub, graph.constant(0, pair->type), pair);
  };
  if (codes->is_vector()) return saturated(codes);
  if (codes->op == Op::half)
    return graph.make(Op::half, saturated(codes->inputs[0]), codes->inputs[1]);
  return graph.make(Op::half, saturated(graph.make(Op::pair, codes, zero)), zero);
}

}  // namespace

Factors::Factors(Function& function, const Task& task, const Plan& plan,
                 std::span<const std::vector<Expr>> outputs)
    : function_(function),
      graph_(function.graph),
      task_(task),
      plan_(plan),
      outputs_(outputs),
      indices_(task.axes.size(), graph_.constant(0)) {}

bool Factors::follows_run(Expr value) const {
  const Expr innermost = task_.axes[plan_.run.back()].index;
  return std::ranges::count(nodes_under({&value, 1}, by_trip), innermost) > 0;
}

bool Factors::takes_halves(const Term& term) const {
  const bool takes_pairs = plan_.method == Method::dots && function_.target.dot_lanes() == 2;
  return task_.sums[term.sum].op == Op::add && (plan_.method == Method::scalars || takes_pairs);
}

bool Factors::is_negated(const Term& term, Expr factor) const {
  const Expr read = factor && takes_halves(term) ? canonicalized(factor) : nullptr;
  return read && element_for(read->range) == Element::i16;
}

std::array<Expr, 2> Factors::of(const Term& term, const Step& step, Scope& scope) {
  const auto in_lanes = [&](Expr factor) {
    const Expr value = factor ? fetch(term, factor, step, scope) : graph_.constant(1);
    if (step.lanes == 1 || value->is_vector()) return value;
    return step.lanes == 2 ? graph_.make(Op::pair, value, value) : graph_.widen(value, step.lanes);
  };
  const auto is_loaded = [&](Expr factor) {
    return factor && follows_run(factor) && (factor->op == Op::read || canonicalized(factor));
  };
  Expr a = in_lanes(term.a);
  const Expr b = in_lanes(term.b);
  if (step.mask && !is_loaded(term.a) && !is_loaded(term.b))
    a = graph_.select(step.mask, a, graph_.constant(0, a->type));
  const Element element = step.lanes > 1 ? Element::i16 : Element::i64;
  return {graph_.convert(a, element), graph_.convert(b, element)};
}

Expr Factors::fetch(const Term& term, Expr factor, const Step& step, Scope& scope) {
  const bool may_share = step.lanes == 1 && takes_halves(term) && (!step.mask || step.mask->is(1));
  const Expr read = may_share ? plain_read_in(function_, factor) : nullptr;
  const Expr half = read ? half_of_pair(read, step, scope) : nullptr;
  if (is_negated(term, factor))
    return negated(graph_, half ? half : computed(canonicalized(factor), step, scope));
  return half && !canonicalized(factor) ? half : computed(factor, step, scope);
}

Expr Factors::half_of_pair(Expr read, const Step& step, Scope& scope) {
  const auto offset_for = [&](std::size_t output, int further) {
    Rewriter at(graph_, by_trip);
    name_indices(at, output, step.first);
    return with_constant_last(graph_, graph_.add(at(read->inputs[0]), further));
  };
  const auto half = [&](int lane) {
    const Load pair{{access_of(read).memory, offset_for(step.output, -lane), graph_.truth(true)}};
    return graph_.make(Op::half, loaded(pair, 2, read->range, scope), graph_.constant(lane));
  };
  for (const int lane : {1, 0}) {
    if (scope.loaded.contains({access_of(read).memory, offset_for(step.output, -lane),
                               graph_.truth(true), nullptr, 2}))
      return half(lane);
  }
  for (std::size_t later = step.output + 1; later < outputs_.size(); ++later) {
    if (offset_for(later, 0) == offset_for(step.output, 1)) return half(0);
  }
  return nullptr;
}

Expr Factors::computed(Expr value, const Step& step, Scope& scope) {
  const auto rule = [&](Expr node, const std::array<Expr, 3>& operands) -> Expr {
    const auto& [a, b, c] = operands;
    if (node->op == Op::read) {
      const bool follows = follows_run(node);
      Load load{{access_of(node).memory, with_constant_last(graph_, a),
                 follows && step.mask ? step.mask : b}};
      load.other = follows && step.lanes > 1 ? nullptr : c;
      return loaded(load, follows ? step.lanes : 1, node->range, scope);
    }
    // A dead lane loads as 0, whatever is known of the live ones.
    if (node->op == Op::bounded && follows_run(node) && (step.mask || step.lanes == 2)) return a;
    return widening(graph_, step.lanes)(node, operands);
  };
  Rewriter rewrite(graph_, by_trip | by_read, rule);
  name_indices(rewrite, step.output, step.first);
  return rewrite(value);
}

void Factors::name_indices(Rewriter& rewrite, std::size_t output, Expr first) {
  std::ranges::copy(outputs_[output], indices_.begin());
  indices_[plan_.run.back()] = first;
  for (std::size_t axis = 0; axis < indices_.size(); ++axis)
    rewrite.replace(task_.axes[axis].index, indices_[axis]);
}

Expr Factors::loaded(Load load, int lanes, Interval range, Scope& scope) {
  Expr& result = scope.loaded[{load.memory, load.offset, load.mask, load.other, lanes}];
  if (!result) {
    if (!load.mask->is(1)) range = range.hull(load.other ? load.other->range : Interval::of(0));
    load.result = result =
        graph_.new_variable(lanes > 1 ? Type{Element::i16, lanes} : Type{}, range, plan_.varies());
    scope.out.emplace_back(load);
  }
  return lanes > 2 ? graph_.convert(result, Element::i64) : result;
}

}  // namespace sfjit::passes::dots
