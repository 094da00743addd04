// Narrows the range of a sum in which one fraction weighs several terms, as an interpolation's
// does. Intervals alone take each term at its worst, which is twice too wide.
//
// Safe because such a sum is a straight line in the fraction, so it is at its least and its
// greatest where the fraction is at one of its own ends.
#include "analysis/affine.hpp"
#include "analysis/sums.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr std::size_t most_terms = 8;

/// What a factor is a multiple of, but for a constant. Null if it is no such thing.
Expr atom_of(Graph& graph, Expr factor) {
  const analysis::Affine form = analysis::decompose(graph, factor, ~0U);
  return form.terms.size() == 1 ? form.terms[0].atom : nullptr;
}

/// The sum's range where a fraction is at one end, and its other uses are as they were.
Interval range_at(Graph& graph, std::span<const analysis::Term> terms, Expr fraction, Wide end) {
  std::vector<analysis::Term> fixed;
  for (auto [value, is_subtracted] : terms) {
    for (int side = 0; side < 2 && value->op == Op::mul; ++side) {
      if (atom_of(graph, value->inputs[side]) != fraction) continue;
      analysis::Affine form = analysis::decompose(graph, value->inputs[side], ~0U);
      form.terms[0].atom = graph.constant(static_cast<std::int64_t>(end));
      value = graph.mul(value->inputs[1 - side], form.sum(graph));
      break;
    }
    fixed.push_back({value, is_subtracted});
  }
  return analysis::decompose(graph, analysis::sum_of(graph, fixed), ~0U).sum(graph)->range;
}

Expr tightened(Graph& graph, Expr sum) {
  if (!sum->cannot_wrap()) return sum;
  const std::vector<analysis::Term> terms = analysis::terms_of(sum, &Node::cannot_wrap);
  if (terms.size() > most_terms) return sum;
  Interval range = sum->range;
  for (const analysis::Term& term : terms) {
    if (term.value->op != Op::mul || term.value->inputs[1]->constant()) continue;
    for (const Expr factor : term.value->operands()) {
      const Expr fraction = atom_of(graph, factor);
      if (!fraction || fraction->range.low < 0 || fraction->range.high > UINT16_MAX) continue;
      range = range.meet(range_at(graph, terms, fraction, fraction->range.low)
                             .hull(range_at(graph, terms, fraction, fraction->range.high)));
    }
  }
  return graph.bounded(sum, range);
}

}  // namespace

void tighten_ranges(Function& function) {
  for_each<Nest>(function.body, [&](Nest& nest) {
    if (!nest.contraction())
      analysis::rewrite_sums(function.graph, nest.body,
                             std::bind_front(tightened, std::ref(function.graph)));
  });
}

}  // namespace sfjit::passes
