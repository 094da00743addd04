// Takes a load whose offset does not change out of the loops along a nest's axes.
//
// Safe because only a store that comes before it in the body can be meant to reach it, and none of
// those may alias. It is made only if the loop has a trip, since it may be out of bounds otherwise.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

void hoist(Function& function, Loop& loop, Block& out) {
  Graph& graph = function.graph;
  std::unordered_set<Expr> inside{loop.index};
  for (const Carry& carry : loop.carries) inside.insert(carry.variable);
  const Expr runs = graph.lt(loop.begin, loop.end);
  std::vector<MemoryId> stored;
  std::erase_if(loop.body, [&](Statement& statement) {
    Load* const load = statement.as<Load>();
    if (!load) {
      std::ranges::copy(memories_written(statement), std::back_inserter(stored));
      if (const Loop* inner = statement.as<Loop>()) {
        for (const Carry& carry : inner->carries) inside.insert(carry.result);
      }
      return false;
    }
    const auto changes = [&](Expr node) { return inside.contains(node); };
    const auto aliases = [&](MemoryId memory) { return function.may_alias(memory, load->memory); };
    if (std::ranges::any_of(stored, aliases) ||
        std::ranges::any_of(nodes_under(uses_of(statement), by_trip | by_data), changes)) {
      inside.insert(load->result);
      return false;
    }
    load->mask = graph.both(
        load->mask, load->mask->is_vector() ? graph.widen(runs, load->mask->type.lanes) : runs);
    out.push_back(statement);
    return true;
  });
}

}  // namespace

void hoist_loads(Function& function) {
  expand_each<Loop>(function.body, [&](Loop loop, Block& out) {
    if (loop.kind == Loop::Kind::lanes) hoist(function, loop, out);
    out.emplace_back(std::move(loop));
  });
}

}  // namespace sfjit::passes
