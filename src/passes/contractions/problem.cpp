#include "passes/contractions/problem.hpp"

#include "analysis/affine.hpp"
#include "analysis/dependence.hpp"
#include "loops/reads.hpp"
#include "passes/contractions/products.hpp"

namespace sfjit::passes::contractions {
namespace {

using namespace loops;

bool fits(Expr value, Element element) { return value->range.within(range_of(element)); }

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
      constexpr int division = 40;
      for (const Expr node : nodes_under({&atom, 1}, by_trip)) {
        const bool divides =
            (node->op == Op::mod || node->op == Op::floordiv) && !node->inputs[1]->constant();
        const AxisSet own = node->is_leaf() ? 0 : space.axes_of(node);
        if (own != 0)
          ((own & space.summed_axes()) != 0 ? stream.step_ops : stream.block_ops) +=
              divides ? division : 1;
      }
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
void find_key(Function& function, const Space& space, const Repeats& repeats, Operand& operand) {
  if (function.version == Version::checked) return;  // which runs one program in each call
  std::vector roots{operand.value};
  for (int axis = 0; axis < space.rank(); ++axis) {
    if (contains(operand.axes, axis))
      roots.insert(roots.end(), {space[axis].begin, space[axis].end});
  }
  Graph& graph = function.graph;
  Expr key = graph.constant(0), is_constant = graph.truth(true);
  unsigned programs = 0;
  for (const Expr node : nodes_under(roots, ~0U)) {
    if (node->op == Op::variable || (node->op == Op::index && space.axis_of(node) < 0)) return;
    if (node->op == Op::read)
      is_constant =
          graph.both(is_constant, analysis::is_never_stored(function, access_of(node).memory));
    if (node->op != Op::program) continue;
    key = graph.add(graph.mul(key, limits::grid_axis), node);
    programs |= 1U << node->immediate;
  }
  // Only the programs that run one after another can share it.
  const unsigned faster = programs == 0 ? ~0U : (1U << std::countr_zero(programs)) - 1;
  if (is_constant->is(0) || (!repeats.trips && (repeats.programs & faster) == 0)) return;
  operand.key = graph.select(is_constant, key, graph.constant(-1));
  constexpr double likely_runs = 12;
  operand.runs = likely_runs;
}

/// The greatest magnitude of a sum, if each of its terms has a known factor and it fits 32 bits.
std::optional<Wide> known_bound(const Problem& problem, int sum) {
  const auto bound_by = [&](int weight, int other) {
    if (weight == Term::none || !problem.operands[weight].known) return narrow_sum.high + 1;
    const Wide largest = other == Term::none ? 1 : problem.operands[other].value->range.magnitude();
    return problem.operands[weight].known->total() * std::min(largest, narrow_sum.high + 1);
  };
  Wide bound = 0;
  for (const Term& term : problem.terms) {
    if (term.sum == sum) bound += std::min(bound_by(term.a, term.b), bound_by(term.b, term.a));
  }
  return bound <= narrow_sum.high ? std::optional(bound) : std::nullopt;
}

}  // namespace

Problem::Problem(Function& function, Space own_space, std::span<const Contraction::Sum> given,
                 const Repeats& repeats)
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
    operands.push_back({value, axes, is_whole ? source_of(function, space, value) : std::nullopt,
                        staging, *source_of(function, space, staging.read()),
                        KnownOperand::of(function, space, value)});
    find_key(function, space, repeats, operands.back());
    return static_cast<int>(operands.size() - 1);
  };

  const bool can_pair = std::ranges::all_of(
      given, [&](const Contraction::Sum& sum) { return has_narrow_products(graph, sum); });
  pair = can_pair && function.target.has(pair_dots) ? 2 : 1;

  const std::int64_t depth = space.points(space.summed_axes());
  for (const Contraction::Sum& sum : given) {
    std::vector<Product> products;
    for (const Product& product : products_of(graph, sum)) {
      std::ranges::copy(pair == 2 ? as_narrow_products(graph, product) : std::vector{product},
                        std::back_inserter(products));
    }
    Sum& own = sums.emplace_back(sum.op, sum.result->range, sum.origin, floor_of(sum));
    if (own.floor) own.range = own.range.hull(products[0].a->range);
    // -2^31 fits the lanes that its negation does not.
    own.is_negated = std::ranges::all_of(products, &Product::is_subtracted) &&
                     element_for(-own.range) <= element_for(own.range);
    own.may_overflow = sum.op == Op::add && !own.range.within(range_of(Element::i32)) &&
                       std::ssize(products) * depth <= most_terms;
    for (const auto& [a, b, is_subtracted] : products) {
      terms.push_back({static_cast<int>(sums.size() - 1), operand(a), operand(b),
                       is_subtracted != own.is_negated});
      own.may_overflow = own.may_overflow && fits(b ? graph.mul(a, b) : a, Element::i32);
    }
    const auto bound = known_bound(*this, static_cast<int>(sums.size() - 1));
    if (bound && own.may_overflow) {
      own.range = own.range.meet(Interval::up_to(*bound));
      own.may_overflow = false;
    }
  }
}

}  // namespace sfjit::passes::contractions
