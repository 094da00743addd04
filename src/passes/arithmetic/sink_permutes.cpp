// Where all the operands of an op have been permuted alike, does the op first and permutes its
// result. Strided loads each end with the same permutation, and most of those then go. That of
// paired products moves to where their sum has been narrowed.
//
// Safe because these ops work on each lane alone, and an unmasked count adds up all its lanes.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

/// A value is `source`, permuted as `shuffle` does.
struct Permuted {
  Expr source, shuffle;
};

/// Past a conversion that widens, a permutation would cost more.
bool may_go_first(Expr node) {
  if (node->op == Op::convert)
    return bits(node->type.element) < bits(node->inputs[0]->type.element);
  const Family family = info(node->op).family;
  return family == Family::integer || family == Family::comparison || family == Family::machine;
}

class Sinker {
 public:
  explicit Sinker(Graph& graph) : graph_(graph) {}

  Expr rewrite(Expr node, const std::array<Expr, 3>& operands) {
    if (node->op == Op::shuffle) return reshuffle(node, operands);
    if (!node->is_vector() || !may_go_first(node)) return nullptr;
    std::array<Expr, 3> sources = operands;
    Expr shuffle = nullptr;
    for (Expr& source : std::span(sources).first(node->operands().size())) {
      if (uniform_value(graph_, source)) continue;
      const Permuted* const found = find(source);
      if (!found || (shuffle && shuffle->immediate != found->shuffle->immediate)) return nullptr;
      shuffle = found->shuffle;
      source = found->source;
    }
    if (!shuffle) return nullptr;
    const Expr source = graph_.remake(node, sources);
    const Expr result = node->is_bool()
                            ? graph_.remake(node, operands)
                            : graph_.shuffle(source, source, graph_.pattern_of(shuffle));
    permuted_[result] = {source, shuffle};
    return result;
  }

  const Permuted* find(Expr value) const {
    const auto found = permuted_.find(value);
    return found == permuted_.end() ? nullptr : &found->second;
  }

 private:
  Expr reshuffle(Expr node, const std::array<Expr, 3>& operands) {
    const Expr result = graph_.remake(node, operands);
    const Graph::Pattern& pattern = graph_.pattern_of(node);
    const bool is_permutation =
        std::ranges::is_permutation(pattern, std::views::iota(0, operands[0]->type.lanes));
    if (is_permutation && result->op == Op::shuffle)
      permuted_.try_emplace(result, result->inputs[0], result);
    return result;
  }

  Graph& graph_;
  std::unordered_map<Expr, Permuted> permuted_;
};

}  // namespace

void sink_permutes(Function& function) {
  Sinker sinker(function.graph);
  Rewriter(function.graph, by_data, std::bind_front(&Sinker::rewrite, &sinker))(function.body);
  for_each<Count>(function.body, [&](Count& count) {
    if (const Permuted* found = sinker.find(count.amount); found && count.mask->is(1))
      count.amount = found->source;
  });
}

}  // namespace sfjit::passes
