// Makes the accesses to a tile's row ask for the next row too, which lies too far away for the
// processor to foresee. Those to a tile of one row ask for the next program's, which keeps memory
// busy while a program works in its scratch.
//
// Safe because a prefetch has no effect, and cannot fault.
#include "analysis/affine.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr Interval within_a_line = Interval::up_to(31), near_rows = Interval::up_to(512),
                   near_programs = Interval::up_to(63);

bool moves_adjacent_lanes(const Statement& statement) {
  const Access* const access = access_of(statement);
  if (!access || access->offset->is_vector() || access->stride) return false;
  const Load* const load = statement.as<Load>();
  return load ? load->result->is_vector() && load->edge != Edge::clamp
              : statement.as<Store>()->value->is_vector();
}

/// `row` is the index of a loop over rows or programs.
void add_to(Function& function, Block& block, Expr row, const Interval& foreseen) {
  Graph& graph = function.graph;
  std::map<MemoryId, Expr> latest;  // the offset that asked last
  for (Statement& statement : block) {
    if (Loop* loop = statement.as<Loop>(); loop && loop->step > 1)
      add_to(function, loop->body, row, foreseen);
    if (If* branch = statement.as<If>(); branch && !branch->is_rare && row->op == Op::program) {
      add_to(function, branch->then, row, foreseen);
      add_to(function, branch->otherwise, row, foreseen);
    }
    if (!moves_adjacent_lanes(statement)) continue;
    Access& access = *access_of(statement);
    const Expr stride = analysis::decompose(graph, access.offset, row->varies).coefficient_of(row);
    if (!function.memories[access.memory].is_buffer() || !stride || stride->range.within(foreseen))
      continue;
    Expr& before = latest[access.memory];
    const auto gap =
        before ? analysis::constant_difference(graph, access.offset, before) : std::nullopt;
    if (gap && within_a_line.contains(*gap)) continue;
    access.prefetched = graph.add(access.offset, stride);
    before = access.offset;
  }
}

}  // namespace

void add_prefetches(Function& function) {
  if (!function.target.has(prefetches)) return;
  for_each<Loop>(function.body, [&](Loop& loop) {
    if (loop.kind == Loop::Kind::lanes && loop.step == 1)
      add_to(function, loop.body, loop.index, near_rows);
    if (loop.kind == Loop::Kind::programs) add_to(function, loop.body, loop.index, near_programs);
  });
}

}  // namespace sfjit::passes
