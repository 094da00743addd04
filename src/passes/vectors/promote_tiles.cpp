// Keeps a small tile in registers through a loop that touches it only by whole, fixed vectors.
//
// Safe because nothing else in the loop touches the tile, and those vectors do not overlap. They
// are loaded before the loop and stored after it, which for scratch is always allowed.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr std::size_t most_registers = 12;

using Cell = std::pair<MemoryId, std::int64_t>;

/// The vectors that can be promoted, with their types.
std::map<Cell, Type> find_cells(const Function& function, const Loop& loop) {
  std::map<Cell, Type> cells;
  std::set<MemoryId> refused;
  for (const Statement& statement : loop.body) {
    for (const Block* inner : blocks_of(statement)) {
      for_each_statement(*inner, [&](const Statement& each) {
        for (const MemoryId memory : memories_of(each)) refused.insert(memory);
      });
    }
    const Access* const access = access_of(statement);
    for (const MemoryId memory : memories_of(statement)) {
      const Load* const load = statement.as<Load>();
      const Type type = !access ? Type{}
                        : load  ? load->result->type
                                : statement.as<Store>()->value->type;
      const bool is_whole = type.lanes > 1 && access->mask->is(1) && access->count == 0 &&
                            (!load || load->edge == Edge::none);
      const bool is_fixed =
          is_whole && !access->offset->is_vector() && access->offset->constant() &&
          access->offset->immediate % type.lanes == 0 && type.lanes == function.target.lanes;
      if (is_fixed && function.memories[memory].is_tile() &&
          access->offset->immediate + type.lanes <= function.memories[memory].size->immediate) {
        cells[{memory, access->offset->immediate}] = type;
      } else {
        refused.insert(memory);
      }
    }
  }
  std::erase_if(cells, [&](const auto& cell) { return refused.contains(cell.first.first); });
  return cells;
}

void promote(Function& function, Loop loop, Block& out) {
  Graph& graph = function.graph;
  const std::map<Cell, Type> cells =
      loop.kind == Loop::Kind::trips ? find_cells(function, loop) : std::map<Cell, Type>();
  if (cells.empty() || cells.size() > most_registers)
    return void(out.emplace_back(std::move(loop)));
  function.note(loop.origin, Path::promoted_tiles);

  std::map<Cell, Expr> held;
  const std::size_t own_carries = loop.carries.size();
  Block after;
  for (const auto& [cell, type] : cells) {
    const auto variable = [&] {
      return graph.new_variable(type, function.memories[cell.first].range);
    };
    const Carry& carry = loop.carries.emplace_back(variable(), variable(), nullptr, variable());
    out.emplace_back(
        Load{{cell.first, graph.constant(cell.second), graph.truth(true)}, carry.initial});
    after.emplace_back(function.store(cell.first, graph.constant(cell.second), carry.result));
    held[cell] = carry.variable;
  }
  Rewriter rewrite(graph, by_data);
  for (Statement& statement : std::exchange(loop.body, {})) {
    Block one{std::move(statement)};
    rewrite(one);
    const Access* const access = access_of(one[0]);
    const auto cell = access && access->offset->constant()
                          ? held.find({access->memory, access->offset->immediate})
                          : held.end();
    if (cell == held.end()) {
      append(loop.body, std::move(one));
    } else if (const Store* store = one[0].as<Store>()) {
      cell->second = store->value;
    } else {
      rewrite.replace(one[0].as<Load>()->result, cell->second);
    }
  }
  auto carry = loop.carries.begin();
  for (std::size_t at = 0; at < own_carries; ++at, ++carry) carry->next = rewrite(carry->next);
  for (const auto& [cell, next] : held) (carry++)->next = next;
  out.emplace_back(std::move(loop));
  append(out, std::move(after));
}

}  // namespace

void promote_tiles(Function& function) {
  expand_each<Loop>(function.body,
                    [&](Loop loop, Block& out) { promote(function, std::move(loop), out); });
}

}  // namespace sfjit::passes
