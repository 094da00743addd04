// Makes a chain of multiply-adds of each wide sum of scalars. Neighbours in a delay line, such as a
// filter's last two inputs, share one register, and one instruction multiplies and adds both.
//
// Safe because a sum of ints does not depend on its order, and each half of a pair holds its carry.
#include "analysis/sums.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

bool is_code(Expr value) {
  return value->type == Type{} && element_for(value->range) == Element::i16;
}

class DelayLines {
 public:
  explicit DelayLines(Function& function)
      : function_(function), graph_(function.graph), halves_(graph_, by_data) {}

  void run() {
    for_each<Loop>(function_.body, [&](Loop& loop) { pack(loop); });
    halves_(function_.body);
  }

 private:
  void pack(Loop& loop) {
    std::vector<Expr> nexts;
    std::ranges::transform(loop.carries, std::back_inserter(nexts), &Carry::next);
    std::unordered_set<Expr> factors;
    for (const Expr node : nodes_under(nexts, by_data)) {
      if (node->op == Op::mul) factors.insert({node->inputs[0], node->inputs[1]});
    }
    const auto may_pack = [&](const Carry& carry) {
      return is_code(carry.variable) && is_code(carry.result) && factors.contains(carry.variable);
    };
    for (auto newer = loop.carries.begin(); newer != loop.carries.end(); ++newer) {
      const auto older = std::ranges::find(loop.carries, newer->variable, &Carry::next);
      if (older == loop.carries.end() || older == newer || !may_pack(*newer) || !may_pack(*older))
        continue;
      function_.note(loop.origin, Path::delay_line);
      *newer = {in_halves(newer->variable, older->variable),
                graph_.make(Op::pair, newer->initial, older->initial),
                graph_.make(Op::pair, newer->next, older->next),
                in_halves(newer->result, older->result)};
      older->next = nullptr;
      factors.erase(older->variable);
    }
    std::erase_if(loop.carries, [](const Carry& carry) { return !carry.next; });
  }

  /// A new variable, whose halves stand for two others.
  Expr in_halves(Expr low, Expr high) {
    const Expr both = graph_.new_variable({Element::i16, 2}, low->range.hull(high->range));
    halves_.replace(low, graph_.make(Op::half, both, graph_.constant(0)));
    halves_.replace(high, graph_.make(Op::half, both, graph_.constant(1)));
    return both;
  }

  Function& function_;
  Graph& graph_;
  Rewriter halves_;
};

/// A half of a pair comes first, and a subtracted product has its other factor negated.
struct Product {
  Expr a, b;
};

std::optional<Product> as_product(Graph& graph, const analysis::Term& term) {
  if (term.value->op != Op::mul) return std::nullopt;
  Product product{term.value->inputs[0], term.value->inputs[1]};
  if (product.b->op == Op::half) std::swap(product.a, product.b);
  if (term.is_subtracted) product.b = graph.negate(product.b);
  const bool fits = element_for(product.a->range.hull(product.b->range)) <= Element::i32;
  return fits ? std::optional(product) : std::nullopt;
}

Expr chain(Graph& graph, Expr sum) {
  if (sum->type != Type{}) return sum;
  const bool is_wide = element_for(sum->range) == Element::i64;
  std::vector<analysis::Term> others;
  std::vector<Product> products;
  bool has_pairs = false;
  for (const analysis::Term& term : analysis::terms_of(sum, [](Expr) { return true; })) {
    const std::optional<Product> product = as_product(graph, term);
    if (!product) {
      others.push_back(term);
      continue;
    }
    const auto partner = std::ranges::find_if(products, [&](const Product& earlier) {
      return earlier.a->op == Op::half && product->a->op == Op::half && earlier.a != product->a &&
             earlier.a->inputs[0] == product->a->inputs[0] && is_code(earlier.b) &&
             is_code(product->b);
    });
    if (partner == products.end()) {
      products.push_back(*product);
      continue;
    }
    const bool is_low = product->a->inputs[1]->is(0);
    *partner = {product->a->inputs[0], graph.make(Op::pair, is_low ? product->b : partner->b,
                                                  is_low ? partner->b : product->b)};
    has_pairs = true;
  }
  if (products.empty() || (!is_wide && !has_pairs)) return sum;
  // A narrow chain wraps, which its other terms must do too.
  if (!is_wide && !others.empty() &&
      element_for(analysis::sum_of(graph, others)->range) == Element::i64)
    return sum;

  Expr total = others.empty() ? graph.constant(0) : analysis::sum_of(graph, others);
  for (const auto& [a, b] : products)
    total = graph.make(is_wide ? Op::dot_add : Op::narrow_dot_add, total, a, b);
  return total;
}

}  // namespace

void chain_products(Function& function) {
  if (function.version == Version::checked) return;
  DelayLines(function).run();
  analysis::rewrite_sums(function.graph, function.body,
                         [&](Expr sum) { return chain(function.graph, sum); });
}

}  // namespace sfjit::passes
