#include "passes/contractions/products.hpp"

#include "analysis/sums.hpp"

namespace sfjit::passes::contractions {
namespace {

using namespace loops;

bool fits(Expr value, Element element) { return value->range.within(range_of(element)); }

/// A value as signed parts of 16 bits, or none. `|a - b|` is `max(a, b) - min(a, b)`.
std::vector<analysis::Term> parts_of(Graph& graph, Expr value) {
  if (fits(value, Element::i16)) return {{value}};
  const bool is_distance = value->op == Op::abs && value->inputs[0]->op == Op::sub;
  const Expr sum = is_distance ? value->inputs[0] : value;
  const auto& [a, b, unused] = sum->inputs;
  if ((sum->op != Op::add && sum->op != Op::sub) || !fits(a, Element::i16) ||
      !fits(b, Element::i16))
    return {};
  if (is_distance) return {{graph.max(a, b)}, {graph.min(a, b), true}};
  return {{a}, {b, sum->op == Op::sub}};
}

Product as_product(Graph& graph, const analysis::Term& term) {
  const auto& [a, b, unused] = term.value->inputs;
  if (term.value->op == Op::mul) return {a, b, term.is_subtracted};
  if (term.value->op == Op::shl)
    return {a, graph.make(Op::shl, graph.constant(1), b), term.is_subtracted};
  return {term.value, nullptr, term.is_subtracted};
}

}  // namespace

std::vector<Product> as_narrow_products(Graph& graph, const Product& product) {
  std::vector<Product> products;
  for (const analysis::Term& a : parts_of(graph, product.a)) {
    for (const analysis::Term& b : parts_of(graph, product.b ? product.b : graph.constant(1)))
      products.push_back(
          {a.value, b.value, product.is_subtracted != (a.is_subtracted != b.is_subtracted)});
  }
  return products;
}

Expr floor_of(const Contraction::Sum& sum) {
  const auto& [value, limit, unused] = sum.term->inputs;
  const bool has_one = sum.op != Op::add && sum.term->op == Op::max && limit->constant();
  return has_one && element_for(value->range) == element_for(sum.term->range) ? limit : nullptr;
}

std::vector<Product> products_of(Graph& graph, const Contraction::Sum& sum) {
  if (sum.op != Op::add) return {{floor_of(sum) ? sum.term->inputs[0] : sum.term, nullptr, false}};
  std::vector<Product> products;
  for (const analysis::Term& term : analysis::terms_of(sum.term, [](Expr) { return true; })) {
    if (!term.value->is(0) || sum.term->is(0)) products.push_back(as_product(graph, term));
  }
  return products;
}

bool has_narrow_products(Graph& graph, const Contraction::Sum& sum) {
  return sum.op == Op::add &&
         std::ranges::none_of(products_of(graph, sum), [&](const Product& each) {
           return as_narrow_products(graph, each).empty();
         });
}

}  // namespace sfjit::passes::contractions
