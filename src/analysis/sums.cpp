#include "analysis/sums.hpp"

namespace sfjit::analysis {

using namespace loops;

namespace {

bool is_sum(Expr node) { return node->op == Op::add || node->op == Op::sub; }

}  // namespace

std::vector<Term> terms_of(Expr sum, const std::function<bool(Expr)>& is_opened) {
  constexpr std::size_t most_terms = 128;
  std::vector<Term> terms;
  for (std::vector<Term> pending{{sum}}; !pending.empty();) {
    const auto [node, is_subtracted] = pending.back();
    pending.pop_back();
    if (is_sum(node) && is_opened(node) && terms.size() + pending.size() < most_terms) {
      pending.push_back({node->inputs[1], is_subtracted != (node->op == Op::sub)});
      pending.push_back({node->inputs[0], is_subtracted});
    } else {
      terms.push_back({node, is_subtracted});
    }
  }
  return terms;
}

Expr sum_of(Graph& graph, std::span<const Term> terms) {
  Expr total = graph.constant(0, terms[0].value->type);
  for (const auto& [value, is_subtracted] : terms)
    total = graph.make(is_subtracted ? Op::sub : Op::add, total, value);
  return total;
}

void rewrite_sums(Graph& graph, Block& block, const std::function<Expr(Expr sum)>& replacement) {
  const auto replaced = [&](Expr value) {
    return is_sum(value) && (value->varies & by_data) != 0
               ? graph.bounded(replacement(value), value->range)
               : value;
  };
  Rewriter rewrite(graph, by_data, [&](Expr node, std::array<Expr, 3> operands) {
    const auto used = std::span(operands).first(node->operands().size());
    if (!is_sum(node)) std::ranges::transform(used, used.begin(), replaced);
    return graph.remake(node, operands);
  });
  for_each_use_within(block, [&](Expr& use) { use = replaced(rewrite(use)); });
}

}  // namespace sfjit::analysis
