// Joins a loop that reduces each row with the next loop over the same rows, as in a maximum and its
// index. A row's result then stays in a register, and a short row is loaded only once.
//
// Safe because the first loop stores nothing but each row's results, the second reads those only
// for its own row, and the second stores nothing that the first touches.
#include "analysis/dependence.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using analysis::Reference;

const Loop* as_loop_over_rows(const Statement& statement) {
  const Loop* const loop = statement.as<Loop>();
  if (!loop || loop->kind != Loop::Kind::lanes || !loop->carries.empty()) return nullptr;
  bool calls = false;  // a helper's accesses are no references
  for_each<Call>(loop->body, [&](const Call&) { calls = true; });
  return calls ? nullptr : loop;
}

/// What a loop stores for its current row, by tile.
std::map<MemoryId, Expr> results_of(const Function& function, const Loop& loop) {
  std::map<MemoryId, Expr> results;
  for (const Statement& statement : loop.body) {
    const Store* const store = statement.as<Store>();
    if (store && function.memories[store->memory].is_tile() && store->offset == loop.index &&
        store->mask->is(1))
      results[store->memory] = store->value;
  }
  return results;
}

bool can_fuse(const Function& function, const Statement& earlier, const Statement& later) {
  const Loop *const first = as_loop_over_rows(earlier), *const second = as_loop_over_rows(later);
  if (!first || !second || first->begin != second->begin || first->end != second->end) return false;
  constexpr int heaviest = 64;
  const std::map<MemoryId, Expr> results = results_of(function, *first);
  const std::vector<Reference> before = analysis::references(earlier);
  if (results.empty() || std::ranges::count_if(before, &Reference::writes) != std::ssize(results) ||
      weight_of(first->body) + weight_of(second->body) > heaviest)
    return false;
  return std::ranges::all_of(analysis::references(later), [&](const Reference& each) {
    const Access& access = each.access;
    if (!each.writes)
      return !results.contains(access.memory) ||
             (access.offset == second->index && access.mask->is(1));
    return std::ranges::none_of(before, [&](const Reference& other) {
      return function.may_alias(other.access.memory, access.memory);
    });
  });
}

void fuse(Function& function, Loop& first, Loop second) {
  const std::map<MemoryId, Expr> results = results_of(function, first);
  Rewriter rewrite(function.graph, by_trip | by_data);
  rewrite.replace(second.index, first.index);
  expand_each<Load>(second.body, [&](const Load& load, Block& out) {
    if (!results.contains(load.memory)) return void(out.emplace_back(load));
    rewrite.replace(load.result,
                    function.graph.bounded(results.at(load.memory), load.result->range));
  });
  rewrite(second.body);
  append(first.body, std::move(second.body));
}

void fuse_in(Function& function, Block& block) {
  Block out;
  for (Statement& statement : block) {
    const Loop* const loop = statement.as<Loop>();
    if (!loop || loop->kind == Loop::Kind::trips) {
      for (Block* inner : blocks_of(statement)) fuse_in(function, *inner);
    }
    if (!out.empty() && can_fuse(function, out.back(), statement)) {
      fuse(function, *out.back().as<Loop>(), std::move(*statement.as<Loop>()));
    } else {
      out.push_back(std::move(statement));
    }
  }
  block = std::move(out);
}

}  // namespace

void fuse_rows(Function& function) { fuse_in(function, function.body); }

}  // namespace sfjit::passes
