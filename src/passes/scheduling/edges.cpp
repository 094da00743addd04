#include "passes/scheduling/edges.hpp"

#include "analysis/affine.hpp"

namespace sfjit::passes {

using namespace loops;

EdgeRemover::EdgeRemover(Graph& graph)
    : graph_(graph),
      inside_(graph, Rewriter::everywhere, std::bind_front(&EdgeRemover::simplify, this)) {}

void EdgeRemover::open(Expr mask) {
  for (const Expr condition : conjuncts(mask)) {
    if (require({condition})) inside_.replace(condition, graph_.truth(true));
  }
}

/// How likely an arm of a select is to be the interior's: data, or else an index that rises.
int EdgeRemover::merit(Expr arm) const {
  if (!is_index(arm)) return (arm->varies & (by_data | by_read)) != 0 ? 2 : 0;
  const analysis::Affine form =
      analysis::decompose(graph_, arm, [&](Expr node) { return is_index(node); });
  return !form.terms.empty() && form.terms[0].coefficient->range.low > 0 ? 1 : 0;
}

Expr EdgeRemover::simplify(Expr node, const std::array<Expr, 3>& operands) {
  const auto& [a, b, c] = operands;
  if (node->op == Op::select && is_index(a) && merit(b) != merit(c)) {
    const bool is_first = merit(b) > merit(c);
    return require({is_first ? a : graph_.invert(a)}) ? operands[is_first ? 1 : 2] : nullptr;
  }
  if (node->is_leaf() || !is_index(node)) return nullptr;
  if (node->op == Op::abs) return require({graph_.le(graph_.constant(0), a)}) ? a : nullptr;
  if ((node->op == Op::min || node->op == Op::max) && is_index(a) != is_index(b)) {
    const Expr index = is_index(a) ? a : b, limit = is_index(a) ? b : a;
    return require({node->op == Op::min ? graph_.le(index, limit) : graph_.le(limit, index)})
               ? index
               : nullptr;
  }
  return (node->op == Op::mod || node->op == Op::bit_and) && !node->is_bool() && !is_index(b)
             ? unwrapped(node, a, b)
             : nullptr;
}

/// An index that wraps around, within the lap that its middle is in. Null if it wraps often.
Expr EdgeRemover::unwrapped(Expr node, Expr index, Expr by) {
  const bool is_mask = node->op == Op::bit_and;
  if (is_mask && !(by->constant() && by->immediate < INT64_MAX &&
                   std::has_single_bit(static_cast<std::uint64_t>(by->immediate) + 1)))
    return nullptr;
  const Expr period = is_mask ? graph_.add(by, 1) : by, middle = at_middle(index);
  if (analysis::difference(graph_, index, middle).width() >= period->range.high) return nullptr;
  const Expr within = graph_.sub(index, graph_.sub(middle, graph_.make(Op::mod, middle, period)));
  return require({graph_.le(graph_.constant(0), within), graph_.lt(within, period)}) ? within
                                                                                     : nullptr;
}

}  // namespace sfjit::passes
