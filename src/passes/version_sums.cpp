// Gives each nest that reads a helper's sums a second version, for when they fit 32 bits.
//
// Safe because the helper says which of its two tiles it has written. Until here the wide one has
// stood for both, and only nests of the call's own block read it.
#include <map>

#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

struct NarrowSums {
  MemoryId tile;
  Expr are_written;
};

bool gives_sums(const Call& call) {
  return call.helper == Helper::int_dot || call.helper == Helper::sliding_dot ||
         call.helper == Helper::window_sum;
}

/// `narrow` is by the wide tile.
Block versions_of(Function& function, Statement nest,
                  const std::map<MemoryId, NarrowSums>& narrow) {
  auto read = narrow.end();
  for_each<Load>(nest.as<Nest>()->body, [&](const Load& load) {
    if (narrow.contains(load.memory)) read = narrow.find(load.memory);
  });
  if (read == narrow.end()) return {std::move(nest)};

  const auto& [wide, sums] = *read;
  Block narrowed = clone(function, {nest}, [&](Load& load) {
    load.memory = load.memory == wide ? sums.tile : load.memory;
  });
  if (sums.are_written->is(1)) return narrowed;
  return {If{sums.are_written, std::move(narrowed), {std::move(nest)}}};
}

}  // namespace

void version_sums(Function& function) {
  for_each_outer_block(function.body, [&](Block& block) {
    std::map<MemoryId, NarrowSums> narrow;
    for (Statement& statement : std::exchange(block, {})) {
      if (const Call* call = statement.as<Call>(); call && gives_sums(*call)) {
        narrow[std::get<View>(call->arguments[1]).memory] = {
            std::get<View>(call->arguments[2]).memory,
            call->result ? call->result : function.graph.truth(true)};
      }
      append(block, statement.as<Nest>() ? versions_of(function, std::move(statement), narrow)
                                         : Block{std::move(statement)});
    }
  });
}

}  // namespace sfjit::passes
