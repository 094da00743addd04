// Keeps a small tile, or a small shared memory, in registers through a loop that stores it only by
// whole, fixed vectors. A load from a fixed place becomes a shuffle of those.
//
// Safe because nothing else in the loop writes the memory, and those vectors do not overlap. They
// may be loaded before the loop and stored after it, which for scratch is always allowed. The
// stores stay where they are if anything in the loop still reads the memory.
#include "loops/walk.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/shuffles.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr std::int64_t most_vectors = 12;

/// A memory, and the number of one of its vectors.
using Cell = std::pair<MemoryId, std::int64_t>;

class Promoter {
 public:
  Promoter(Function& function, Loop loop)
      : function_(function),
        graph_(function.graph),
        lanes_(function.target.lanes),
        loop_(std::move(loop)),
        rewrite_(graph_, by_data, std::bind_front(&Promoter::spread_from_register, this)) {}

  void run(Block& out) {
    choose_memories();
    const std::size_t own_carries = loop_.carries.size();
    for (Statement& statement : std::exchange(loop_.body, {})) {
      Block one{std::move(statement)};
      rewrite_(one);
      if (!take(one[0], out)) append(loop_.body, std::move(one));
    }
    for (Carry& carry : std::span(loop_.carries).first(own_carries))
      carry.next = rewrite_(carry.next);

    std::set<MemoryId> carried;
    for (const auto& [cell, number] : carries_) {
      loop_.carries[number].next = held_.at(cell);
      carried.insert(cell.first);
    }
    if (!carried.empty()) function_.note(loop_.origin, Path::promoted_tiles);
    Block after;
    for (const auto& [cell, number] : carries_) {
      if (still_read_.contains(cell.first)) continue;
      std::erase_if(loop_.body, [&](const Statement& each) {
        return each.as<Store>() && is_stored_cell(*each.as<Store>(), cell);
      });
      after.emplace_back(
          function_.store(cell.first, offset_of(cell), loop_.carries[number].result));
    }
    out.emplace_back(std::move(loop_));
    append(out, std::move(after));
  }

 private:
  static bool is_fixed(const Access& access) {
    return !access.offset->is_vector() && access.offset->constant() && access.mask->is(1) &&
           !access.stride;
  }
  Cell cell_at(MemoryId memory, std::int64_t offset) const { return {memory, offset / lanes_}; }
  Expr offset_of(const Cell& cell) const { return graph_.constant(cell.second * lanes_); }
  bool is_stored_cell(const Store& store, const Cell& cell) const {
    return store.memory == cell.first && store.offset == offset_of(cell);
  }

  void choose_memories() {
    std::set<MemoryId> refused;
    for (const Statement& statement : loop_.body) {
      for (const Block* inner : blocks_of(statement)) {
        for_each_statement(*inner, [&](const Statement& each) {
          for (const MemoryId memory : memories_of(each)) refused.insert(memory);
        });
      }
      const Store* const store = statement.as<Store>();
      const bool is_whole = store && is_fixed(*store) && store->value->type.lanes == lanes_ &&
                            store->count == 0 && store->offset->immediate % lanes_ == 0;
      if (is_whole) stored_.insert(cell_at(store->memory, store->offset->immediate));
      for (const MemoryId memory : memories_of(statement))
        (is_whole || statement.as<Load>() ? promoted_ : refused).insert(memory);
    }
    std::erase_if(promoted_, [&](MemoryId id) {
      const Memory& memory = function_.memories[id];
      return refused.contains(id) || !memory.is_in_scratch() ||
             memory.size->immediate % lanes_ != 0 || memory.size->immediate > most_vectors * lanes_;
    });
  }

  /// Whether the statement is needed no more.
  bool take(const Statement& statement, Block& before) {
    const Access* const access = access_of(statement);
    if (!access || !promoted_.contains(access->memory)) return false;
    if (const Store* store = statement.as<Store>()) {
      held_[cell_at(store->memory, store->offset->immediate)] = store->value;
      return false;
    }
    const Load& load = *statement.as<Load>();
    const Expr value = from_registers(load, before);
    if (value && load.result->is_vector()) {
      rewrite_.replace(load.result, value);
      return true;
    }
    if (value) spread_[load.result] = value;
    still_read_.insert(load.memory);
    return false;
  }

  /// What a load gives, in every lane if it is a scalar. Null unless its place is fixed.
  Expr from_registers(const Load& load, Block& before) {
    const int lanes = load.result->type.lanes, count = load.count > 0 ? load.count : lanes;
    const std::int64_t first = load.offset->immediate;
    if (!is_fixed(load) || load.edge != Edge::none || first < 0 ||
        first + count > function_.memories[load.memory].size->immediate)
      return nullptr;
    std::vector sources{value_of(cell_at(load.memory, first), before)};
    if (first % lanes_ + count > lanes_)
      sources.push_back(value_of(cell_at(load.memory, first + lanes_), before));
    Graph::Pattern pattern(lanes > 1 ? lanes : lanes_);
    for (int lane = 0; lane < std::ssize(pattern); ++lane)
      pattern[lane] = static_cast<int>(first % lanes_) + lane % count;
    return pick(graph_, sources, pattern);
  }

  Expr value_of(const Cell& cell, Block& before) {
    Expr& value = held_[cell];
    if (value) return value;
    const auto variable = [&] {
      const Memory& memory = function_.memories[cell.first];
      return graph_.new_variable({memory.element, lanes_}, memory.range);
    };
    value = variable();
    before.emplace_back(Load{{cell.first, offset_of(cell), graph_.truth(true)}, value});
    if (!stored_.contains(cell)) return value;
    carries_[cell] = loop_.carries.size();
    return value = loop_.carries.emplace_back(variable(), value, nullptr, variable()).variable;
  }

  /// An element that is spread over a vector need not wait for its store.
  Expr spread_from_register(Expr node, const std::array<Expr, 3>& operands) const {
    if (node->op != Op::splat || node->type.lanes != lanes_ || !spread_.contains(operands[0]))
      return nullptr;
    return graph_.convert(spread_.at(operands[0]), node->type.element);
  }

  Function& function_;
  Graph& graph_;
  const int lanes_;
  Loop loop_;
  Rewriter rewrite_;
  std::set<MemoryId> promoted_, still_read_;
  std::set<Cell> stored_;
  std::map<Cell, Expr> held_;
  std::map<Cell, std::size_t> carries_;    // the number of each
  std::unordered_map<Expr, Expr> spread_;  // by the result of a scalar load
};

}  // namespace

void promote_tiles(Function& function) {
  expand_each<Loop>(function.body, [&](Loop loop, Block& out) {
    if (loop.kind == Loop::Kind::trips) return Promoter(function, std::move(loop)).run(out);
    out.emplace_back(std::move(loop));
  });
}

}  // namespace sfjit::passes
