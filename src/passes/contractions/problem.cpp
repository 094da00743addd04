#include "passes/contractions/problem.hpp"

#include "analysis/affine.hpp"
#include "analysis/dependence.hpp"
#include "analysis/sums.hpp"
#include "loops/reads.hpp"

namespace sfjit::passes::contractions {
namespace {

using namespace loops;

struct Product {
  Expr a, b;
  bool is_subtracted;
};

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

/// The same as products of 16-bit factors, or none.
std::vector<Product> as_narrow_products(Graph& graph, const Product& product) {
  std::vector<Product> products;
  for (const analysis::Term& a : parts_of(graph, product.a)) {
    for (const analysis::Term& b : parts_of(graph, product.b ? product.b : graph.constant(1)))
      products.push_back(
          {a.value, b.value, product.is_subtracted != (a.is_subtracted != b.is_subtracted)});
  }
  return products;
}

std::vector<Product> products_of(Graph& graph, const Contraction::Sum& sum) {
  if (sum.op != Op::add) return {{sum.term, nullptr, false}};
  std::vector<Product> products;
  for (const analysis::Term& term : analysis::terms_of(sum.term, [](Expr) { return true; }))
    products.push_back(as_product(graph, term));
  return products;
}

Stream stream_of(Function& function, const Space& space, Expr read) {
  Graph& graph = function.graph;
  Stream stream{read};
  stream.has_margin = function.memories[access_of(read).memory].is_in_scratch();
  const auto changes = [&](Expr node) { return space.axes_of(node) != 0; };
  const analysis::Affine form = analysis::decompose(graph, read->inputs[0], changes);
  AxisSet entangled = 0;
  for (const auto& [atom, coefficient] : form.terms) {
    const int axis = space.axis_of(atom);
    const AxisSet axes = space.axes_of(atom);
    if (axis >= 0 && coefficient->constant() &&
        coefficient->range.within(Interval::up_to(limits::buffer_elements))) {
      stream.strides[axis] = coefficient->immediate;
    } else {
      stream.irregular |= axes;
      entangled |= std::has_single_bit(axes) ? 0 : axes;
    }
  }
  constexpr int longest_table = 256;
  for (int axis = 0; axis < space.rank(); ++axis) {
    const int extent = space[axis].extent;
    if (!contains(stream.irregular & ~entangled, axis) || extent > longest_table) continue;
    analysis::Affine own{graph.constant(0), form.terms};
    std::erase_if(own.terms,
                  [&](const auto& term) { return space.axes_of(term.atom) != only(axis); });
    const Expr along = substitute(graph, own.sum(graph), space[axis].index, graph.lane(2, extent));
    if (auto table = analysis::lane_table(graph, along, {extent}))
      stream.tables[axis] = std::move(table->values);
  }
  return stream;
}

/// Nothing if a vector of it takes more than plain loads, shuffles and arithmetic.
std::optional<Source> source_of(Function& function, const Space& space, Expr value) {
  Source source{value};
  bool is_plain = true;
  std::unordered_set<Expr> seen;
  const auto is_done = [&](Expr node) {
    if (space.axes_of(node) == 0 || seen.contains(node)) return true;
    if (node->op != Op::read) return false;
    seen.insert(node);
    is_plain = is_plain && node->inputs[1]->is(1) && (node->inputs[0]->varies & by_read) == 0;
    if (is_plain) source.streams.push_back(stream_of(function, space, node));
    return true;
  };
  walk(value, is_done, [&](Expr node) {
    seen.insert(node);
    source.ops += node->op != Op::bounded;
  });
  return is_plain ? std::optional(source) : std::nullopt;
}

/// Finds what tells two runs of the contraction apart, as far as an operand goes.
void find_key(Function& function, const Space& space, Operand& operand) {
  if (function.version == Version::checked) return;  // which runs one program in each call
  std::vector roots{operand.value};
  for (int axis = 0; axis < space.rank(); ++axis) {
    if (contains(operand.axes, axis)) roots.insert(roots.end(), {space[axis].begin, space[axis].end});
  }
  Graph& graph = function.graph;
  constexpr double runs_of_a_launch = 8, runs_of_a_row = 2;
  Expr key = graph.constant(0), is_constant = graph.truth(true);
  double runs = runs_of_a_launch;
  for (const Expr node : nodes_under(roots, ~0U)) {
    if (node->op == Op::variable || (node->op == Op::index && space.axis_of(node) < 0)) return;
    if (node->op == Op::read)
      is_constant = graph.both(is_constant, analysis::is_never_stored(function, access_of(node).memory));
    if (node->op != Op::program) continue;
    key = graph.add(graph.mul(key, limits::grid_axis), node);
    runs = std::min(runs, node->immediate == 0 ? 1 : runs_of_a_row);
  }
  if (is_constant->is(0) || runs == 1) return;
  operand.key = graph.select(is_constant, key, graph.constant(-1));
  operand.runs = runs;
}

}  // namespace

Problem::Problem(Function& function, Space own_space, std::span<const Contraction::Sum> given)
    : space(std::move(own_space)) {
  Graph& graph = function.graph;
  const auto operand = [&](Expr value) {
    if (!value) return Term::none;
    const auto found = std::ranges::find(operands, value, &Operand::value);
    if (found != operands.end()) return static_cast<int>(found - operands.begin());
    const Staging staging(function, space, value);
    // Whole blocks run, and no check has covered what their dead outputs would read.
    const AxisSet axes = space.axes_of(value);
    const bool is_whole = space.is_fixed(axes & space.output_axes());
    operands.push_back({value, axes, is_whole ? source_of(function, space, value) : std::nullopt, staging,
                        *source_of(function, space, staging.read())});
    find_key(function, space, operands.back());
    return static_cast<int>(operands.size() - 1);
  };

  const bool can_pair = std::ranges::all_of(given, [&](const Contraction::Sum& sum) {
    return sum.op == Op::add && std::ranges::none_of(products_of(graph, sum), [&](const auto& each) {
             return as_narrow_products(graph, each).empty();
           });
  });
  pair = can_pair && function.target.has(pair_dots) ? 2 : 1;

  const std::int64_t depth = space.points(space.summed_axes());
  for (const Contraction::Sum& sum : given) {
    std::vector<Product> products;
    for (const Product& product : products_of(graph, sum)) {
      std::ranges::copy(pair == 2 ? as_narrow_products(graph, product) : std::vector{product},
                        std::back_inserter(products));
    }
    Sum& own = sums.emplace_back(sum.op, sum.result->range, sum.origin);
    own.is_negated = std::ranges::all_of(products, &Product::is_subtracted);
    own.may_overflow = sum.op == Op::add && !own.range.within(range_of(Element::i32)) &&
                       std::ssize(products) * depth <= most_terms;
    for (const auto& [a, b, is_subtracted] : products) {
      terms.push_back({static_cast<int>(sums.size() - 1), operand(a), operand(b),
                       is_subtracted != own.is_negated});
      own.may_overflow = own.may_overflow && fits(b ? graph.mul(a, b) : a, Element::i32);
    }
  }
}

}  // namespace sfjit::passes::contractions
