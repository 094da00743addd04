// Where a flat index is divided into a row and a column, and an access would be a gather for it,
// runs over one row at a time. The quotient is then the same in every lane, and the remainder steps
// by 1.
//
// Safe because the rows cover the same lanes in the same order. A loop whose lanes must run
// together is a single vector, and is left alone. The guard tests that the divisor is positive.
#include "analysis/affine.hpp"
#include "analysis/window.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

// A shorter row costs more than its lanes would in a gather.
constexpr std::int64_t shortest_row = 8;
constexpr Interval moderate = Interval::up_to(Wide{1} << 40);

class Cutter {
 public:
  Cutter(Function& function, const Loop& loop)
      : function_(function), graph_(function.graph), loop_(loop), varying_(loop.body, loop.index) {}

  /// A division of the index in an offset that has no better way, or null.
  Expr find_division() {
    for (const Statement& statement : loop_.body) {
      const Access* const access = access_of(statement);
      if (!access || !is_scattered(*access, statement.as<Load>() != nullptr)) continue;
      for (const Expr node : nodes_under({&access->offset, 1}, by_trip)) {
        if (divides_index(node)) return node;
      }
    }
    return nullptr;
  }

  Loop cut(Expr division) {
    const auto& [flat, divisor, unused] = division->inputs;
    function_.assume(is_long(divisor));
    function_.note(division->origin, Path::row_by_row);
    const Expr width = graph_.max(divisor, shortest_row), base = form_of(flat).base;
    const auto row_of = [&](Expr index) {
      return graph_.make(Op::floordiv, graph_.add(base, index), width);
    };
    const Expr row = graph_.new_index(quotient(flat->range, width->range));
    Loop rows{Loop::Kind::lanes, row, row_of(loop_.begin),
              graph_.add(row_of(graph_.sub(loop_.end, 1)), 1)};
    rows.trip_limit = static_cast<std::int64_t>(loop_.most_trips()) / shortest_row + 2;

    Loop columns = loop_;
    const Interval near = loop_.index->range - Interval{0, width->range.high};
    const Expr first = graph_.bounded(graph_.sub(graph_.mul(row, width), base), near);
    columns.begin = graph_.max(first, loop_.begin);
    columns.end = graph_.min(graph_.add(first, width), loop_.end);
    Rewriter simplify(graph_, by_trip | by_data);
    simplify.replace(graph_.make(Op::floordiv, flat, divisor), row);
    simplify.replace(graph_.make(Op::mod, flat, divisor), graph_.sub(loop_.index, first));
    simplify(columns.body);
    rows.body.emplace_back(std::move(columns));
    return rows;
  }

 private:
  analysis::Affine form_of(Expr value) {
    return analysis::decompose(graph_, value, std::cref(varying_));
  }
  Expr is_long(Expr divisor) { return graph_.le(graph_.constant(shortest_row), divisor); }

  bool is_scattered(const Access& access, bool is_load) {
    using Kind = analysis::Progression::Kind;
    if (analysis::progression(graph_, access.offset, varying_).kind != Kind::irregular)
      return false;
    return !is_load ||
           !analysis::window_of(function_, access.offset, varying_, function_.target.lanes);
  }

  bool divides_index(Expr node) {
    if (node->op != Op::floordiv && node->op != Op::mod) return false;
    const auto& [flat, divisor, unused] = node->inputs;
    if ((flat->varies & by_data) != 0 || !divisor->is_invariant() ||
        !flat->range.hull(divisor->range).within(moderate) ||
        !function_.can_assume(is_long(divisor)))
      return false;
    const analysis::Affine form = form_of(flat);
    const Expr step = form.coefficient_of(loop_.index);
    return form.terms.size() == 1 && step && step->is(1) && form.base->range.within(moderate);
  }

  Function& function_;
  Graph& graph_;
  const Loop& loop_;
  const analysis::Varying varying_;
};

}  // namespace

void cut_at_quotients(Function& function) {
  expand_each<Loop>(function.body, [&](Loop loop, Block& out) {
    if (loop.kind == Loop::Kind::vector && loop.carries.empty() &&
        loop.most_trips() > Wide{2} * function.target.lanes &&
        std::ranges::all_of(loop.body, is_flat)) {
      Cutter cutter(function, loop);
      if (const Expr division = cutter.find_division())
        return void(out.emplace_back(cutter.cut(division)));
    }
    out.emplace_back(std::move(loop));
  });
}

}  // namespace sfjit::passes
