// Removes the clearing of a shared memory that the kernel fills before it reads any of it.
//
// Safe because only unmasked stores at known offsets count as filling it, and only those that every
// program makes ahead of the first statement that may read it.
#include "analysis/affine.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

bool reads(const Statement& statement, MemoryId memory) {
  if (!statement.as<Store>() && std::ranges::count(memories_of(statement), memory) > 0) return true;
  return std::ranges::any_of(blocks_of(statement), [&](const Block* block) {
    return std::ranges::any_of(*block, [&](const Statement& each) { return reads(each, memory); });
  });
}

bool is_filled_first(Function& function, MemoryId memory, std::span<const Statement> later) {
  const std::int64_t size = function.memories[memory].size->immediate;
  std::unordered_set<std::int64_t> filled;
  for (const Statement& statement : later) {
    if (reads(statement, memory)) return false;
    const Nest* const nest = statement.as<Nest>();
    const Store* const store = nest ? nest->body.back().as<Store>() : nullptr;
    if (!store || store->memory != memory || !store->mask->is(1)) continue;
    const auto table = analysis::lane_table(function.graph, store->offset, nest->shape);
    if (!table || !table->base->range.within(Interval::up_to(size)) || !table->base->constant())
      continue;
    for (const std::int64_t distance : table->values) {
      if (const std::int64_t at = table->base->immediate + distance; at >= 0 && at < size)
        filled.insert(at);
    }
    if (std::ssize(filled) == size) return true;
  }
  return false;
}

}  // namespace

void drop_clears(Function& function) {
  Block& body = function.body;
  std::set<MemoryId> seen;
  for (auto at = body.begin(); at != body.end();) {
    const Nest* const nest = at->as<Nest>();
    const Store* const store = nest && nest->body.size() == 1 ? nest->body[0].as<Store>() : nullptr;
    const bool is_clear = store && function.memories[store->memory].kind == Memory::Kind::shared &&
                          seen.insert(store->memory).second;
    at = is_clear && is_filled_first(function, store->memory, {at + 1, body.end()}) ? body.erase(at)
                                                                                    : at + 1;
  }
}

}  // namespace sfjit::passes
