#include "passes/contractions/interior.hpp"

#include "analysis/affine.hpp"
#include "loops/reads.hpp"
#include "passes/scheduling/edges.hpp"

namespace sfjit::passes::contractions {
namespace {

using namespace loops;

class Finder final : EdgeRemover {
 public:
  Finder(Graph& graph, const Space& space)
      : EdgeRemover(graph), space_(space), holds_(graph.truth(true)) {}

  Interior run(std::vector<Contraction::Sum> sums) {
    for (int axis = 0; axis < space_.outputs(); ++axis)
      require(
          {graph_.equals(graph_.sub(space_[axis].end, space_[axis].begin), space_[axis].extent)});
    for (const Contraction::Sum& sum : sums) {
      for (const Expr read : reads_under({&sum.term, 1})) open(read->inputs[1]);
    }
    for (Contraction::Sum& sum : sums) sum.term = inside()(sum.term);
    return {holds_, std::move(sums)};
  }

 private:
  bool is_index(Expr value) const override {
    return space_.axes_of(value) != 0 && (value->varies & by_read) == 0;
  }

  Expr at_middle(Expr value) override {
    std::vector<Expr> middles;
    for (int axis = 0; axis < space_.rank(); ++axis)
      middles.push_back(graph_.constant(space_[axis].extent / 2));
    return space_.at(middles)(value);
  }

  bool require(std::initializer_list<Expr> conditions) override {
    Expr all = holds_;
    for (const Expr condition : conditions) all = graph_.both(all, everywhere(condition));
    if (all->is(0)) return false;
    holds_ = all;
    return true;
  }

  /// That a condition holds at every point. It is false if that is not known at the corners.
  Expr everywhere(Expr condition) {
    const Expr never = graph_.truth(false);
    if ((condition->varies & by_read) != 0) return never;
    if (!is_index(condition)) return condition;
    constexpr Interval moderate = Interval::up_to(Wide{1} << 60);
    const auto& [a, b, unused] = condition->inputs;
    if ((condition->op != Op::lt && condition->op != Op::le) ||
        !a->range.hull(b->range).within(moderate))
      return never;
    const analysis::Affine gap =
        analysis::decompose(graph_, graph_.sub(b, a), [&](Expr node) { return is_index(node); });
    Expr least = gap.base;
    for (const auto& [atom, coefficient] : gap.terms) {
      const int axis = space_.axis_of(atom);
      const Expr span =
          axis < 0 ? nullptr
                   : graph_.without_wrapping(Op::mul, coefficient, graph_.sub(space_[axis].end, 1));
      least = graph_.without_wrapping(Op::add, least, span ? graph_.min(span, 0) : nullptr);
    }
    return least ? graph_.make(condition->op, graph_.constant(0), least) : never;
  }

  const Space& space_;
  Expr holds_;
};

}  // namespace

Interior interior_of(Graph& graph, const Space& space, std::vector<Contraction::Sum> sums) {
  return Finder(graph, space).run(std::move(sums));
}

}  // namespace sfjit::passes::contractions
