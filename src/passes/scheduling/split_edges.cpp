// Where a nest has short rows, and masks, clamps or wraps the index of the rows, as a padded image
// does that of its pixels, runs the interior apart from the edges. The interior's rows can then be
// joined into one.
//
// Safe because the lanes may run in any order, and each op is simplified only where the condition
// that decides it is known to hold.
#include "analysis/affine.hpp"
#include "analysis/dependence.hpp"
#include "analysis/live_box.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr int rows = 1;  // their axis

class Splitter {
 public:
  Splitter(Function& function, const Nest& nest)
      : function_(function), graph_(function.graph), nest_(nest),
        lane_(function.lanes(nest.shape)[rows]), begin_(nest.begin[rows]), end_(nest.end[rows]) {}

  bool run(Block& out) {
    Nest interior = nest_;
    Rewriter inside(graph_, by_lane, std::bind_front(&Splitter::simplify, this));
    for (const Statement& statement : nest_.body) {
      const Access* const access = access_of(statement);
      for (const Expr condition : conjuncts(access ? access->mask : statement.as<Count>()->mask)) {
        if (require({condition})) inside.replace(condition, graph_.truth(true));
      }
    }
    inside(interior.body);
    std::vector<Expr> uses;
    for_each_use_within(interior.body, [&](Expr use) { uses.push_back(use); });
    const std::int64_t columns = nest_.shape.padded()[2];
    if (!has_edges_ || !analysis::depend_on_sum(uses, lane_, columns, graph_.lane(2, columns)))
      return false;
    const Expr first = interior.begin[rows] = graph_.min(begin_, nest_.end[rows]);
    const Expr stop = interior.end[rows] = graph_.max(end_, first);
    out.emplace_back(If{graph_.lt(first, stop), {std::move(interior)}});

    const Expr skipped = graph_.sub(stop, first);
    Loop edges{Loop::Kind::lanes, graph_.new_index(lane_->range), nest_.begin[rows], graph_.sub(nest_.end[rows], skipped)};
    const Expr index = graph_.select(graph_.lt(edges.index, first), edges.index, graph_.add(edges.index, skipped));
    ir::Axes sizes = nest_.shape.padded();
    sizes[rows] = 1;
    Nest edge{ir::Shape(sizes), clone(function_, nest_.body), nest_.begin, nest_.end};
    edge.begin[rows] = graph_.constant(0);
    edge.end[rows] = graph_.constant(1);
    Rewriter fix(graph_, by_lane);
    fix.replace(lane_, graph_.bounded(index, lane_->range));
    fix(edge.body);
    edges.body.emplace_back(std::move(edge));
    if (!edges.end->is(0)) out.emplace_back(std::move(edges));
    return true;
  }

 private:
  bool follows_lane(Expr value) const { return (value->varies & (by_lane | by_read)) == by_axis(rows); }

  /// Narrows the interior to where all of some conditions hold, if that is a range of the lane.
  bool require(std::initializer_list<Expr> conditions) {
    Expr begin = begin_, end = end_;
    for (const Expr condition : conditions) {
      if (condition->is(1)) continue;
      const auto limits = condition->op == Op::eq ? std::nullopt : analysis::solve_for_lane(graph_, condition);
      if (!limits || !follows_lane(condition)) return false;
      begin = graph_.max(begin, limits->begin);
      end = graph_.min(end, limits->end);
    }
    if (graph_.lt(begin, end)->is(0)) return false;
    std::tie(begin_, end_) = {begin, end};
    return has_edges_ = true;
  }

  /// How likely an arm of a select is to be the interior's: data, or else an index that rises.
  int merit(Expr arm) {
    if ((arm->varies & by_data) != 0) return 2;
    const Expr slope = analysis::decompose(graph_, arm, by_lane).coefficient_of(lane_);
    return slope && slope->range.low > 0 ? 1 : 0;
  }

  Expr simplify(Expr node, const std::array<Expr, 3>& operands) {
    const auto& [a, b, c] = operands;
    if (node->op == Op::select && follows_lane(a) && merit(b) != merit(c)) {
      const bool is_first = merit(b) > merit(c);
      return require({is_first ? a : graph_.invert(a)}) ? operands[is_first ? 1 : 2] : nullptr;
    }
    if (node->is_leaf() || !follows_lane(node)) return nullptr;
    const Expr zero = graph_.constant(0);
    if (node->op == Op::abs) return require({graph_.le(zero, a)}) ? a : nullptr;
    if ((node->op == Op::min || node->op == Op::max) && follows_lane(a) != follows_lane(b)) {
      const Expr index = follows_lane(a) ? a : b, limit = follows_lane(a) ? b : a;
      return require({node->op == Op::min ? graph_.le(index, limit) : graph_.le(limit, index)}) ? index : nullptr;
    }
    if (const Expr period = period_of(node, b)) {
      // The lap that the middle lane is in.
      const Expr middle = substitute(graph_, a, lane_, graph_.constant(static_cast<std::int64_t>(lane_->range.high / 2)));
      const Expr within = graph_.sub(a, graph_.sub(middle, graph_.make(Op::mod, middle, period)));
      return require({graph_.le(zero, within), graph_.lt(within, period)}) ? within : nullptr;
    }
    return nullptr;
  }

  /// Null unless a node wraps its operand around, and seldom.
  Expr period_of(Expr node, Expr by) {
    const bool is_mask = node->op == Op::bit_and && by->constant() && by->immediate < INT64_MAX &&
                         std::has_single_bit(static_cast<std::uint64_t>(by->immediate) + 1);
    const Expr period = is_mask ? graph_.add(by, 1) : node->op == Op::mod && !follows_lane(by) ? by : nullptr;
    return period && period->range.high > lane_->range.high ? period : nullptr;
  }

  Function& function_;
  Graph& graph_;
  const Nest& nest_;
  const Expr lane_;
  Expr begin_, end_;  // of the interior
  bool has_edges_ = false;
};

bool has_short_rows(Function& function, const Nest& nest) {
  const auto is_plain = [](const Statement& each) { return !each.as<Reduce>() && !each.as<Loop>(); };
  const auto is_staircase = [](Expr limit) { return (limit->varies & by_lane) != 0; };
  const ir::Axes& sizes = nest.shape.padded();
  return sizes[rows] > 2 && sizes[2] > 1 && sizes[2] <= 2 * function.target.lanes &&
         std::ranges::all_of(nest.body, is_plain) && std::ranges::none_of(nest.begin, is_staircase) &&
         std::ranges::none_of(nest.end, is_staircase) && analysis::is_reorderable(function, nest);
}

}  // namespace

void split_edges(Function& function) {
  expand_each<Nest>(function.body, [&](Nest nest, Block& out) {
    if (!has_short_rows(function, nest) || !Splitter(function, nest).run(out))
      out.emplace_back(std::move(nest));
  });
}

}  // namespace sfjit::passes
