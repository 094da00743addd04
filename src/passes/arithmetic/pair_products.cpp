// In a sum of products of codes, multiplies and adds two products at once. A code alone counts as a
// product with 1. The sum is taken in two halves of the lanes, which are put in order at its end.
//
// Safe because a sum of ints does not depend on its order, and two products of codes fit 32 bits.
// One load stands for another, moved by a lane, only if no store lies between them.
#include "analysis/affine.hpp"
#include "analysis/sums.hpp"
#include "passes/passes.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using analysis::Term;

/// The plain vector loads of a function, by their results.
class Loads {
 public:
  explicit Loads(Function& function) : graph_(function.graph) {
    for_each_statement(function.body, [&](const Statement& statement) {
      const Load* const load = statement.as<Load>();
      if (!load && !statement.as<Count>()) ++epoch_;
      if (load && load->is_plain()) loads_[load->result] = {*load, epoch_};
    });
  }

  /// Whether each lane of `second` is the next lane of `first`.
  bool are_neighbours(Expr first, Expr second) const {
    while (first->op == second->op && is_own_op(first) && first->inputs[1] == second->inputs[1] &&
           first->type == second->type) {
      first = first->inputs[0];
      second = second->inputs[0];
    }
    if (!loads_.contains(first) || !loads_.contains(second)) return false;
    const auto& [a, a_epoch] = loads_.at(first);
    const auto& [b, b_epoch] = loads_.at(second);
    return a_epoch == b_epoch && a.memory == b.memory && a.mask == b.mask &&
           analysis::constant_difference(graph_, b.offset, a.offset) == 1;
  }

 private:
  /// What lies between a load and its code.
  static bool is_own_op(Expr node) {
    return node->op == Op::convert || (node->op == Op::max && node->inputs[1]->constant());
  }

  Graph& graph_;
  std::unordered_map<Expr, std::pair<Load, int>> loads_;
  int epoch_ = 0;  // rises with anything that could store
};

/// What is the same in every lane comes second, so that the interleaving of two such leaves loops.
struct Product {
  Expr a, b;
};

/// A carry of 32 bits, or some bits of a wide sum, would have to be narrowed to be interleaved.
bool is_in_wide_lanes(Expr factor) {
  const Expr source = factor->inputs[0];
  if (factor->op == Op::convert)
    return source->op == Op::variable && source->type.element != Element::i16;
  return (factor->op == Op::shr || factor->op == Op::bit_and) && (source->varies & by_data) != 0 &&
         element_for(source->range) != Element::i16;
}

std::optional<Product> as_product(Graph& graph, const Term& term) {
  const auto lies_in = [](Expr factor, const Interval& range) {
    return factor->range.within(range) && !is_in_wide_lanes(factor);
  };
  const Expr value = term.value;
  Product product{value, graph.constant(1, value->type)};
  if (value->op == Op::mul) product = {value->inputs[0], value->inputs[1]};
  if (value->op == Op::shl)
    product = {value->inputs[0], graph.make(Op::shl, product.b, value->inputs[1])};
  if (uniform_value(graph, product.a)) std::swap(product.a, product.b);
  // What is left of a whole, such as `32768 - fraction`, fits once it is negated.
  bool is_negated = term.is_subtracted;
  if (product.b->range.high == sf::max_code + 1 && !uniform_value(graph, product.b))
    std::swap(product.a, product.b);
  if (product.a->range.high == sf::max_code + 1) {
    product.a = graph.negate(product.a);
    is_negated = !is_negated;
  }
  // Only one factor may be -32768, or a pair would not fit 32 bits.
  if (uniform_value(graph, product.a) || !lies_in(product.a, range_of(Element::i16)) ||
      !lies_in(product.b, Interval::up_to(sf::max_code)))
    return std::nullopt;
  if (is_negated) product.b = graph.negate(product.b);
  return product;
}

/// A weight times a sum of two codes, as a symmetric filter has, is two products.
std::vector<Product> products_in(Graph& graph, const Term& term) {
  if (const std::optional<Product> product = as_product(graph, term)) return {*product};
  if (term.value->op != Op::mul) return {};
  auto [sum, weight, unused] = term.value->inputs;
  if (sum->op != Op::add && sum->op != Op::sub) std::swap(sum, weight);
  if (sum->op != Op::add && sum->op != Op::sub) return {};
  const auto first = as_product(graph, {graph.mul(sum->inputs[0], weight), term.is_subtracted});
  const auto second = as_product(
      graph, {graph.mul(sum->inputs[1], weight), term.is_subtracted != (sum->op == Op::sub)});
  return first && second ? std::vector{*first, *second} : std::vector<Product>();
}

/// `(a + c) * w`, for constants c and w, as `a * w` and the signed `c * w`. Else the term and null.
std::pair<Term, Expr> without_offset(Graph& graph, const Term& term) {
  const auto& [sum, weight, unused] = term.value->inputs;
  if (term.value->op != Op::mul || !weight->constant() || sum->op != Op::add ||
      !sum->inputs[1]->constant())
    return {term, nullptr};
  const Expr offset = graph.mul(sum->inputs[1], weight);
  return {{graph.mul(sum->inputs[0], weight), term.is_subtracted},
          term.is_subtracted ? graph.negate(offset) : offset};
}

/// Adds a product to one with the same factor, as in `a * 256 + (b - a) * weight`, or else to the
/// list.
void collect(Graph& graph, Product product, std::vector<Product>& products) {
  for (Product& earlier : products) {
    if (earlier.a != product.a && earlier.a != product.b) continue;
    const Expr weight = earlier.a == product.a ? product.b : product.a;
    if (!(earlier.b->range + weight->range).within(Interval::up_to(sf::max_code))) continue;
    earlier.b = graph.add(earlier.b, weight);
    return;
  }
  products.push_back(product);
}

class Pairer {
 public:
  Pairer(Graph& graph, const Loads& loads, Type type) : graph_(graph), loads_(loads), type_(type) {}

  Expr sum(const std::vector<Product>& products) {
    std::vector<std::pair<Product, Product>> neighbours;
    std::vector<Product> singles;
    for (auto at = products.begin(); at != products.end(); ++at) {
      const auto next = at + 1;
      if (next != products.end() && loads_.are_neighbours(at->a, next->a)) {
        neighbours.emplace_back(*at++, *next);
      } else if (next != products.end() && loads_.are_neighbours(next->a, at->a)) {
        neighbours.emplace_back(*next, *at++);
      } else {
        singles.push_back(*at);
      }
    }
    by_parity_ = 2 * neighbours.size() >= singles.size();
    if (by_parity_) {
      for (const auto& [first, second] : neighbours) add_pair(first, second);
      for (const Product& single : singles) add_single(single);
    } else {
      if (products.size() % 2 != 0) add_pair(products[0], {products[0].a, zero()});
      for (std::size_t at = products.size() % 2; at < products.size(); at += 2)
        add_pair(products[at], products[at + 1]);
    }
    Graph::Pattern in_order(type_.lanes);
    for (int at = 0; at < type_.lanes; ++at)
      in_order[lane_of(at / half_lanes(), at % half_lanes())] = at;
    // In two steps, so that sink_permutes can put off the second until the sum has been narrowed.
    Graph::Pattern end_to_end(type_.lanes);
    std::iota(end_to_end.begin(), end_to_end.end(), 0);
    const Expr first = analysis::sum_of(graph_, halves_[0]);
    const Expr both = graph_.shuffle(first, analysis::sum_of(graph_, halves_[1]), end_to_end);
    return graph_.shuffle(both, both, in_order);
  }

 private:
  int half_lanes() const { return type_.lanes / 2; }
  Expr zero() { return graph_.constant(0, type_); }
  Expr codes(Expr value) { return graph_.convert(value, Element::i16); }

  /// The halves are the even and the odd lanes, for which a window's taps need no interleaving. Or
  /// else they are the halves of each 128 bits, which x86 interleaves in one instruction.
  int lane_of(int half, int at) const {
    return by_parity_ ? 2 * at + half : lane_in_half(half, at);
  }

  Expr interleave(int half, Expr first, Expr second) {
    if (by_parity_ && loads_.are_neighbours(first, second))
      return codes(half == 0 ? first : second);
    if (uniform_value(graph_, first) && uniform_value(graph_, second)) half = 0;
    Graph::Pattern pattern;
    for (int at = 0; at < half_lanes(); ++at)
      pattern.insert(pattern.end(), {lane_of(half, at), type_.lanes + lane_of(half, at)});
    return graph_.shuffle(codes(first), codes(second), pattern);
  }

  void add(int half, Expr a, Expr b, const Interval& range) {
    const Expr pairs = graph_.bounded(graph_.make(Op::pair_dot, a, b), range);
    halves_[half].push_back({graph_.convert(pairs, Element::i64)});
  }

  void add_pair(const Product& first, const Product& second) {
    const Interval range = first.a->range * first.b->range + second.a->range * second.b->range;
    for (const int half : {0, 1}) {
      const Expr a = interleave(half, first.a, second.a);
      add(half, a, interleave(half, first.b, second.b), range);
    }
  }

  /// Each half multiplies the other's lanes by 0.
  void add_single(const Product& product) {
    const Interval range = product.a->range * product.b->range;
    add(0, codes(product.a), interleave(0, product.b, zero()), range);
    add(1, codes(product.a), interleave(1, zero(), product.b), range);
  }

  Graph& graph_;
  const Loads& loads_;
  Type type_;
  bool by_parity_ = false;
  std::array<std::vector<Term>, 2> halves_;
};

}  // namespace

void pair_products(Function& function) {
  Graph& graph = function.graph;
  const Loads loads(function);
  analysis::rewrite_sums(graph, function.body, [&](Expr sum) {
    if (sum->type.lanes < fewest_lanes || sum->type.element != Element::i64 ||
        element_for(sum->range) == Element::i16)
      return sum;
    std::vector<Term> terms;
    std::vector<Product> products;
    Expr constant = graph.constant(0, sum->type);
    for (const Term& term : analysis::terms_of(sum, [](Expr) { return true; })) {
      const auto [varying, offset] = without_offset(graph, term);
      const std::vector<Product> own = products_in(graph, varying);
      if (offset && !own.empty()) constant = graph.add(constant, offset);
      for (const Product& product : own) collect(graph, product, products);
      if (own.empty() && term.value->constant()) {
        constant = graph.make(term.is_subtracted ? Op::sub : Op::add, constant, term.value);
      } else if (own.empty()) {
        terms.push_back(term);
      }
    }
    // Two plain codes cost no more to widen than to interleave.
    const auto is_plain = [](const Product& each) {
      return absolute(each.b->range) == Interval::of(1);
    };
    if (products.size() < (std::ranges::all_of(products, is_plain) ? 3 : 2)) return sum;
    function.note(sum->origin, Path::paired_products);
    terms.insert(terms.begin(), {Pairer(graph, loads, sum->type).sum(products)});
    return graph.add(analysis::sum_of(graph, terms), constant);
  });
}

}  // namespace sfjit::passes
