// Gives each nest that reads helpers' sums a second version, for when they all fit 32 bits. For any
// other reader, sums that were written in 32 bits are widened first.
//
// Safe because a helper says which of its two tiles it has written. Until here the wide one has
// stood for both, and only later statements of the call's own block read it.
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

using ByWideTile = std::map<MemoryId, NarrowSums>;

bool gives_sums(const Call& call) {
  return call.helper == Helper::int_dot || call.helper == Helper::sliding_dot ||
         call.helper == Helper::window_sum;
}

ByWideTile read_by(const Block& block, const ByWideTile& all) {
  if (all.empty()) return {};
  ByWideTile read;
  for_each_statement(block, [&](const Statement& statement) {
    for (const MemoryId memory : memories_of(statement)) {
      if (const auto found = all.find(memory); found != all.end()) read.insert(*found);
    }
  });
  return read;
}

Block after_widening(Function& function, const ByWideTile& read, Block reader) {
  Graph& graph = function.graph;
  Block out;
  for (const auto& [wide, sums] : read) {
    const Memory narrow = function.memories[sums.tile];
    const ir::Shape shape{narrow.size->immediate};
    const Load load{{sums.tile, function.position(shape), graph.truth(true)},
                    graph.new_variable({}, narrow.range, by_lane),
                    graph.constant(0)};
    Block copy{Nest{shape, {load, function.store(wide, load.offset, load.result)}}};
    append(out, sums.are_written->is(1) ? copy : Block{If{sums.are_written, copy}});
  }
  append(out, std::move(reader));
  return out;
}

Block versions_of(Function& function, const ByWideTile& read, Block nest) {
  Expr all_are_narrow = function.graph.truth(true);
  for (const auto& [wide, sums] : read)
    all_are_narrow = function.graph.both(all_are_narrow, sums.are_written);
  Block narrowed = clone(function, nest, [&](Load& load) {
    if (read.contains(load.memory)) load.memory = read.at(load.memory).tile;
  });
  if (all_are_narrow->is(1)) return narrowed;
  if (read.size() > 1) nest = after_widening(function, read, std::move(nest));
  return {If{all_are_narrow, std::move(narrowed), std::move(nest)}};
}

}  // namespace

void version_sums(Function& function) {
  for_each_outer_block(function.body, [&](Block& block) {
    ByWideTile all;
    for (Statement& statement : std::exchange(block, {})) {
      Block one{std::move(statement)};
      const ByWideTile read = read_by(one, all);
      if (const Call* call = one[0].as<Call>(); call && gives_sums(*call)) {
        all[std::get<View>(call->arguments[1]).memory] = {
            std::get<View>(call->arguments[2]).memory,
            call->result ? call->result : function.graph.truth(true)};
      }
      if (read.empty()) {
        append(block, std::move(one));
      } else if (one[0].as<Nest>()) {
        append(block, versions_of(function, read, std::move(one)));
      } else {
        append(block, after_widening(function, read, std::move(one)));
      }
    }
  });
}

}  // namespace sfjit::passes
