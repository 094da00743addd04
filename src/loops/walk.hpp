// Ways to visit and rewrite the loop IR. A chain of nodes may be as long as a kernel, so nothing
// here recurses on operands.
#pragma once

#include <functional>
#include <numeric>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "loops/function.hpp"

namespace sfjit::loops {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

/// Calls the one of `cases` that fits a statement.
template <class S, class... Cases>
decltype(auto) match(S& statement, Cases... cases) {
  using Variant =
      std::conditional_t<std::is_const_v<S>, const Statement::variant, Statement::variant>;
  return std::visit(Overloaded<Cases...>{cases...}, static_cast<Variant&>(statement));
}

/// A load, a store or a reduction, or else null.
Access* access_of(Statement& statement);
const Access* access_of(const Statement& statement);

/// The blocks that a statement holds.
std::vector<Block*> blocks_of(Statement& statement);
std::vector<const Block*> blocks_of(const Statement& statement);
/// Whether it holds no block.
inline bool is_flat(const Statement& statement) { return blocks_of(statement).empty(); }

/// Visits what a statement uses, apart from what its blocks and its carries' next values do.
void for_each_use(Statement& statement, const std::function<void(Expr&)>& visit);
std::vector<Expr> uses_of(const Statement& statement);
/// What it defines for the statements after it.
std::vector<Expr> definitions_of(const Statement& statement);
/// Visits all that a block uses, at any depth.
void for_each_use_within(Block& block, const std::function<void(Expr&)>& visit);

/// Visits every statement at any depth, each before those within it.
template <class B, class Visit>
void for_each_statement(B& block, Visit&& visit) {
  for (auto& statement : block) {
    visit(statement);
    for (B* inner : blocks_of(statement)) for_each_statement(*inner, visit);
  }
}

/// The same, for those of one kind.
template <class Kind, class B, class Visit>
void for_each(B& block, Visit&& visit) {
  for_each_statement(block, [&](auto& statement) {
    if (auto* found = statement.template as<Kind>()) visit(*found);
  });
}

/// Visits every block outside the nests, each after those within it.
void for_each_outer_block(Block& block, const std::function<void(Block&)>& visit);

/// Replaces each statement of one kind, at any depth, by whatever `expand` appends for it.
template <class Kind, class Expand>
void expand_each(Block& block, Expand&& expand) {
  Block out;
  for (Statement& statement : block) {
    for (Block* inner : blocks_of(statement)) expand_each<Kind>(*inner, expand);
    if (Kind* found = statement.as<Kind>()) {
      expand(std::move(*found), out);
    } else {
      out.push_back(std::move(statement));
    }
  }
  block = std::move(out);
}

void append(Block& block, Block more);

/// Visits the nodes under `root`, operands first, and skips those that `is_done` accepts. It must
/// accept each node once that has been visited.
template <class IsDone, class Visit>
void walk(Expr root, IsDone&& is_done, Visit&& visit) {
  if (is_done(root)) return;
  std::vector<std::pair<Expr, std::size_t>> stack{{root, 0}};
  while (!stack.empty()) {
    auto& [node, next] = stack.back();
    if (next == node->operands().size()) {
      visit(node);
      stack.pop_back();
    } else if (const Expr operand = node->inputs[next++]; !is_done(operand)) {
      stack.emplace_back(operand, 0);
    }
  }
}

/// The nodes under `roots` that vary in one of the given ways, operands first.
std::vector<Expr> nodes_under(std::span<const Expr> roots, unsigned varies);

/// Rebuilds nodes from the leaves up, each only once.
class Rewriter {
 public:
  /// Takes a node and its rewritten operands. Null leaves the op as it is.
  using Rule = std::function<Expr(Expr node, const std::array<Expr, 3>& operands)>;
  static constexpr unsigned everywhere = ~0U;

  /// Only nodes that vary in one of the given ways are looked at.
  Rewriter(Graph& graph, unsigned varies, Rule rule = {})
      : graph_(graph), varies_(varies), rule_(std::move(rule)) {}

  void replace(Expr from, Expr to) { done_[from] = to; }
  Expr operator()(Expr root);
  void operator()(Block& block);

 private:
  Graph& graph_;
  unsigned varies_;
  Rule rule_;
  std::unordered_map<Expr, Expr> done_;
};

Expr substitute(Graph& graph, Expr root, Expr leaf, Expr value);

/// The memory that a statement's own access or call names.
std::vector<MemoryId> memories_of(const Statement& statement);
/// The memory that a statement's stores and calls write, at any depth.
std::vector<MemoryId> memories_written(const Statement& statement);
/// For each memory, how many loads, contractions and calls name it.
std::vector<int> count_reads(const Function& function);

/// A copy of a block that defines variables of its own, which also vary as `varies` says.
Block clone(Function& function, Block block, unsigned varies = 0);

/// A measure of how long a block takes to compile.
int weight_of(const Block& block);

}  // namespace sfjit::loops
