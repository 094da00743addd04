// Shortens the chain from one trip of a recurrence to the next: in a sum of ints, the terms that
// are ready last are added last.
//
// Safe because ints wrap, so a sum does not depend on its order.
#include "analysis/sums.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

class Orderer {
 public:
  Orderer(Graph& graph, const Loop& loop) : graph_(graph) {
    // A carry is as late as its next value. One that takes another's has had a trip more to get it.
    for (const Carry& carry : loop.carries) lateness_[carry.variable] = 1;
    std::map<Expr, int, ById> own;
    for (const Carry& carry : loop.carries) own[carry.variable] = lateness(carry.next);
    lateness_ = {own.begin(), own.end()};
  }

  Expr reorder(Expr sum) {
    std::multimap<int, analysis::Term> by_lateness;
    for (const analysis::Term& term :
         analysis::terms_of(sum, [&](Expr part) { return lateness(part) > 0; }))
      by_lateness.emplace(lateness(term.value), term);
    if (by_lateness.size() < 3) return sum;
    std::vector<analysis::Term> terms;
    for (auto [value, is_subtracted] : std::views::values(by_lateness)) {
      // LLVM would move a constant to the end, behind the latest term.
      terms.push_back({value->constant() ? graph_.make(Op::opaque, value) : value, is_subtracted});
    }
    return analysis::sum_of(graph_, terms);
  }

 private:
  /// 0 for what needs no carry. Otherwise it grows with each op since one.
  int lateness(Expr root) {
    walk(
        root, [&](Expr node) { return lateness_.contains(node); },
        [&](Expr node) {
          int latest = 0;
          for (const Expr operand : node->operands())
            latest = std::max(latest, lateness_.at(operand));
          lateness_[node] = latest > 0 ? latest + 1 : 0;
        });
    return lateness_.at(root);
  }

  Graph& graph_;
  std::unordered_map<Expr, int> lateness_;
};

}  // namespace

void order_sums(Function& function) {
  expand_each<Loop>(function.body, [&](Loop loop, Block& out) {
    Block one{std::move(loop)};
    const Loop& held = *one[0].as<Loop>();
    if (held.kind == Loop::Kind::trips && !held.carries.empty() &&
        std::ranges::all_of(held.body, is_flat)) {
      Orderer orderer(function.graph, held);
      analysis::rewrite_sums(function.graph, one, std::bind_front(&Orderer::reorder, &orderer));
    }
    append(out, std::move(one));
  });
}

}  // namespace sfjit::passes
