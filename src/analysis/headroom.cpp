#include "analysis/headroom.hpp"

#include "sfjit/number.hpp"

namespace sfjit::analysis {
namespace {

using namespace loops;

/// Few data are smaller than bytes.
constexpr std::int64_t least_bound = UINT8_MAX, greatest_bound = sf::max_code / 2;
constexpr std::size_t most_nodes = 400;

bool is_code_sized(Expr value) {
  return value->range.within(range_of(Element::i16)) && value->range.magnitude() > least_bound;
}

/// Whether no lane of a node is larger than one of its operands' that vary.
bool only_moves(Expr node) {
  if (node->op == Op::shuffle) return node->inputs[0]->varies != 0 && node->inputs[1]->varies != 0;
  return node->op == Op::convert || node->op == Op::splat || node->op == Op::bounded ||
         node->op == Op::opaque || (node->op == Op::max && node->inputs[1]->is(-sf::max_code));
}

/// In operations on 16-bit lanes. Other passes see to it that few need more than 32 bits.
int cost_of(std::span<const Expr> values) {
  int cost = 0;
  for (const Expr node : nodes_under(values, by_data)) {
    if (node->is_leaf() || only_moves(node)) continue;
    Interval widest = node->range;
    for (const Expr operand : node->operands()) widest = widest.hull(operand->range);
    cost += element_for(widest) == Element::i16 ? 1 : 2;
  }
  return cost;
}

class Finder {
 public:
  Finder(Graph& graph, const Loop& loop, const std::unordered_set<Expr>& late)
      : graph_(graph), late_(late), changing_{loop.index} {
    for (const Carry& carry : loop.carries) {
      changing_.insert(carry.variable);
      values_.push_back(carry.next);
    }
    for (const Statement& statement : loop.body) {
      if (const Load* load = statement.as<Load>()) changing_.insert(load->result);
      if (const Store* store = statement.as<Store>()) values_.push_back(store->value);
      if (const Count* count = statement.as<Count>()) values_.push_back(count->amount);
    }
  }

  std::optional<Headroom> run() {
    const std::vector<Expr> nodes = nodes_under(values_, by_data);
    const auto is_wide = [](Expr node) { return element_for(node->range) != Element::i16; };
    // A contraction has chosen its lanes already.
    if (nodes.size() > most_nodes || std::ranges::none_of(nodes, is_wide) ||
        std::ranges::count(nodes, Op::pair_dot, &Node::op) > 0)
      return std::nullopt;
    find_sources(nodes);

    const std::optional<int> least = cost_within(least_bound);
    constexpr double worth_a_loop = 0.65;
    if (!least || *least > worth_a_loop * cost_of(values_)) return std::nullopt;
    std::int64_t bound = greatest_bound;
    while (cost_within(bound).value_or(INT32_MAX) > *least + *least / 8) bound /= 2;
    return loses_scale(nodes) ? std::nullopt : std::optional(std::move(found_));
  }

 private:
  bool changes(Expr value) const {
    return std::ranges::any_of(nodes_under({&value, 1}, by_trip | by_data),
                               [&](Expr node) { return changing_.contains(node); });
  }

  void find_sources(std::span<const Expr> nodes) {
    std::unordered_set<Expr> used(values_.begin(), values_.end());
    std::map<Expr, std::vector<Expr>, ById> weights;
    for (const Expr node : nodes | std::views::reverse) {
      if (!used.contains(node)) continue;
      if (node->op == Op::variable && is_code_sized(node) && !late_.contains(node)) weights[node];
      if (node->op == Op::mul && take_product(node, weights)) continue;
      used.insert(node->operands().begin(), node->operands().end());
    }
    for (auto& [variable, own] : weights) found_.sources.push_back({variable, std::move(own)});
  }

  /// The variables that a value is a copy of, if it is one.
  std::vector<Expr> origins_of(Expr value) const {
    std::vector<Expr> nodes = nodes_under({&value, 1}, ~0U);
    std::erase_if(nodes, only_moves);
    const auto is_origin = [&](Expr node) {
      return node->is_leaf() && is_code_sized(node) && !late_.contains(node);
    };
    return std::ranges::all_of(nodes, is_origin) ? nodes : std::vector<Expr>();
  }

  bool take_product(Expr product, std::map<Expr, std::vector<Expr>, ById>& weights) {
    auto [data, weight, unused] = product->inputs;
    if (changes(weight)) std::swap(data, weight);
    const std::vector<Expr> sources = origins_of(data), own = origins_of(weight);
    if (sources.empty() || own.empty() || changes(weight) ||
        std::ranges::count(sources, Op::variable, &Node::op) != std::ssize(sources))
      return false;
    for (const Expr source : sources) std::ranges::copy(own, std::back_inserter(weights[source]));
    found_.products.push_back(product);
    return true;
  }

  std::optional<int> cost_within(std::int64_t bound) {
    if (found_.sources.empty()) return std::nullopt;
    found_.bound = bound;
    std::vector<Expr> values;
    Rewriter within = found_.assuming(graph_);
    std::ranges::transform(values_, std::back_inserter(values), std::ref(within));
    return cost_of(values);
  }

  /// A shift that would leave little of such data shows that the kernel is meant for larger ones.
  bool loses_scale(std::span<const Expr> nodes) const {
    Rewriter within = found_.assuming(graph_);
    return std::ranges::any_of(nodes, [&](Expr node) {
      return node->op == Op::shr && node->range.magnitude() > least_bound &&
             within(node)->range.magnitude() < least_bound;
    });
  }

  Graph& graph_;
  const std::unordered_set<Expr>& late_;
  std::unordered_set<Expr> changing_;
  std::vector<Expr> values_;  // that the loop stores, counts or carries
  Headroom found_{};
};

}  // namespace

Rewriter Headroom::assuming(Graph& graph) const {
  const Interval range = Interval::up_to(bound);
  Rewriter within(graph, by_data, [&graph, range, bounded = products](Expr node, auto operands) {
    return std::ranges::count(bounded, node) > 0
               ? graph.bounded(graph.remake(node, operands), range)
               : nullptr;
  });
  for (const Source& source : sources)
    within.replace(source.variable, graph.bounded(source.variable, range));
  return within;
}

std::optional<Headroom> headroom_of(Graph& graph, const Loop& loop,
                                    const std::unordered_set<Expr>& late) {
  return Finder(graph, loop, late).run();
}

}  // namespace sfjit::analysis
