// Where a nest has short rows, and masks, clamps or wraps the index of the rows, as a padded image
// does that of its pixels, runs the interior apart from the edges. The interior's rows can then be
// joined into one.
//
// Safe because the lanes may run in any order.
#include "analysis/affine.hpp"
#include "analysis/dependence.hpp"
#include "analysis/live_box.hpp"
#include "passes/passes.hpp"
#include "passes/scheduling/edges.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr int rows = 1;  // their axis

class Splitter final : EdgeRemover {
 public:
  Splitter(Function& function, const Nest& nest)
      : EdgeRemover(function.graph),
        function_(function),
        nest_(nest),
        lane_(function.lanes(nest.shape)[rows]),
        begin_(nest.begin[rows]),
        end_(nest.end[rows]) {}

  bool run(Block& out) {
    Nest interior = nest_;
    for (const Statement& statement : nest_.body) {
      const Access* const access = access_of(statement);
      open(access ? access->mask : statement.as<Count>()->mask);
    }
    inside()(interior.body);
    std::vector<Expr> uses;
    for_each_use_within(interior.body, [&](Expr use) { uses.push_back(use); });
    const std::int64_t columns = nest_.shape.padded()[2];
    if (!has_edges_ || !analysis::depend_on_sum(uses, lane_, columns, graph_.lane(2, columns)))
      return false;
    const Expr first = interior.begin[rows] = graph_.min(begin_, nest_.end[rows]);
    const Expr stop = interior.end[rows] = graph_.max(end_, first);
    out.emplace_back(If{graph_.lt(first, stop), {std::move(interior)}});

    const Expr skipped = graph_.sub(stop, first);
    Loop edges{Loop::Kind::lanes, graph_.new_index(lane_->range), nest_.begin[rows],
               graph_.sub(nest_.end[rows], skipped)};
    const Expr index =
        graph_.select(graph_.lt(edges.index, first), edges.index, graph_.add(edges.index, skipped));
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
  bool is_index(Expr value) const override {
    return (value->varies & (by_lane | by_read)) == by_axis(rows);
  }

  Expr at_middle(Expr value) override {
    return substitute(graph_, value, lane_, graph_.constant(nest_.shape.padded()[rows] / 2));
  }

  bool require(std::initializer_list<Expr> conditions) override {
    Expr begin = begin_, end = end_;
    for (const Expr condition : conditions) {
      if (condition->is(1)) continue;
      const auto limits =
          condition->op == Op::eq ? std::nullopt : analysis::solve_for_lane(graph_, condition);
      if (!limits || !is_index(condition)) return false;
      begin = graph_.max(begin, limits->begin);
      end = graph_.min(end, limits->end);
    }
    if (graph_.lt(begin, end)->is(0)) return false;
    std::tie(begin_, end_) = {begin, end};
    return has_edges_ = true;
  }

  Function& function_;
  const Nest& nest_;
  const Expr lane_;
  Expr begin_, end_;  // of the interior
  bool has_edges_ = false;
};

bool has_short_rows(Function& function, const Nest& nest) {
  const auto is_plain = [](const Statement& each) {
    return !each.as<Reduce>() && !each.as<Loop>();
  };
  const auto is_staircase = [](Expr limit) { return (limit->varies & by_lane) != 0; };
  const ir::Axes& sizes = nest.shape.padded();
  return sizes[rows] > 2 && sizes[2] > 1 && sizes[2] <= 2 * function.target.lanes &&
         std::ranges::all_of(nest.body, is_plain) &&
         std::ranges::none_of(nest.begin, is_staircase) &&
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
