#include "analysis/interior.hpp"

#include "analysis/affine.hpp"
#include "analysis/window.hpp"
#include "loops/walk.hpp"

namespace sfjit::analysis {
namespace {

using namespace loops;

/// Whether a value only rises or only falls as an index rises.
bool is_monotonic(Expr value, Expr index) {
  const auto follows = [&](Expr node) {
    const std::vector<Expr> nodes = nodes_under({&node, 1}, by_trip);
    return std::ranges::find(nodes, index) != nodes.end();
  };
  while (value != index) {
    constexpr std::array ops{Op::add, Op::sub, Op::mul,      Op::min,
                             Op::max, Op::shr, Op::floordiv, Op::bounded};
    if (std::ranges::find(ops, value->op) == ops.end() || !value->cannot_wrap() ||
        std::ranges::count_if(value->operands(), follows) != 1 ||
        (value->op == Op::floordiv && follows(value->inputs[1])))
      return false;
    value = *std::ranges::find_if(value->operands(), follows);
  }
  return true;
}

class Finder {
 public:
  Finder(Function& function, const Loop& loop, const Varying& varying, int lanes)
      : function_(function),
        graph_(function.graph),
        varying_(varying),
        found_{loop.begin, loop.end, {}} {
    std::set<Expr, ById> conditions;
    for_each_statement(loop.body, [&](const Statement& statement) {
      for (const Expr each : definitions_of(statement)) inside_[each] = nullptr;
      if (const Loop* inner = statement.as<Loop>()) {
        inside_[inner->index] = inner;
        for (const Carry& carry : inner->carries) inside_[carry.variable] = nullptr;
      }
      const Access* const access = access_of(statement);
      const Count* const count = statement.as<Count>();
      if (!access && !count) return;
      for (const Expr condition : conjuncts(access ? access->mask : count->mask))
        conditions.insert(condition);
    });
    for (const Expr condition : conditions) take_mask(condition);
    for_each<Load>(loop.body, [&](const Load& load) { take_offset(load.offset, lanes); });
    // Do not version a loop for a uniform condition alone.
    if (found_.simpler.empty()) return;
    for (const Expr condition : conditions) {
      if (!varying(condition) && leaves_inside(condition).empty()) take_gate(condition);
    }
  }

  const Interior& found() const { return found_; }

 private:
  std::vector<Expr> leaves_inside(Expr value) const {
    std::vector<Expr> nodes = nodes_under({&value, 1}, by_trip | by_data);
    std::erase_if(nodes, [&](Expr node) { return !inside_.contains(node); });
    return nodes;
  }

  void take_gate(Expr condition) {
    if (found_.simpler.emplace(condition, graph_.truth(true)).second)
      found_.end = graph_.select(condition, found_.end, graph_.constant(0));
  }

  void take_mask(Expr condition) {
    const bool is_lower = condition->op == Op::le && condition->inputs[1] == varying_.index();
    const bool is_upper = condition->op == Op::lt && condition->inputs[0] == varying_.index();
    if (!is_lower && !is_upper) return;
    const Op tighter = is_lower ? Op::max : Op::min;
    const Expr limit = tightest(tighter, condition->inputs[is_lower ? 0 : 1]);
    if (!limit) return;
    Expr& side = is_lower ? found_.begin : found_.end;
    side = graph_.make(tighter, side, limit);
    found_.simpler.emplace(condition, graph_.truth(true));
  }

  void take_offset(Expr offset, int lanes) {
    for (const Affine::Term& term : decompose(graph_, offset, std::cref(varying_)).terms)
      take_clamp(term.atom);
    if (progression(graph_, offset, varying_).kind != Progression::Kind::irregular) return;
    const std::optional<Window> window = window_of(function_, offset, varying_, lanes);
    if (window && !window->condition->is(1)) take_gate(window->condition);
  }

  void take_clamp(Expr value) {
    const Progression steps = progression(graph_, value, varying_);
    if (steps.kind != Progression::Kind::clamped || found_.simpler.contains(value) ||
        !conjunction(graph_, steps.assumptions)->is(1))
      return;
    const Expr first = tightest(Op::max, graph_.sub(steps.low, steps.start));
    const Expr last = tightest(Op::min, graph_.sub(steps.high, steps.start));
    if (!first || !last) return;
    found_.begin = graph_.max(found_.begin, first);
    found_.end = graph_.min(found_.end, graph_.add(last, 1));
    found_.simpler.emplace(value, graph_.add(steps.start, varying_.index()));
  }

  /// The least or the greatest of a limit over the trips of the loops within, or null.
  Expr tightest(Op tighter, Expr limit) {
    if (varying_(limit)) return nullptr;
    for (const Expr leaf : leaves_inside(limit)) {
      const Loop* const inner = inside_.at(leaf);
      if (!inner || !is_monotonic(limit, leaf)) return nullptr;
      const Expr last = graph_.max(inner->begin, graph_.sub(inner->end, 1));
      const Expr at_first = substitute(graph_, limit, leaf, inner->begin);
      limit = graph_.make(tighter, at_first, substitute(graph_, limit, leaf, last));
    }
    return leaves_inside(limit).empty() ? limit : nullptr;
  }

  Function& function_;
  Graph& graph_;
  const Varying& varying_;
  Interior found_;
  std::unordered_map<Expr, const Loop*> inside_;  // what the body defines, and an index's loop
};

}  // namespace

Interior interior(Function& function, const Loop& loop, const Varying& varying, int lanes) {
  return Finder(function, loop, varying, lanes).found();
}

}  // namespace sfjit::analysis
