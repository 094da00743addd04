// Removes the loads whose values nothing uses, and the stores to scratch that nothing reads.
//
// Safe because loads cannot fault: checks are statements of their own.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

class Sweeper {
 public:
  explicit Sweeper(Function& function) : function_(function), reads_(count_reads(function)) {}

  /// Backwards, so that what a dead statement uses dies with it.
  void sweep(Block& block) {
    Block kept;
    for (Statement& statement : std::views::reverse(block)) {
      if (Loop* loop = statement.as<Loop>()) {
        for (const Carry& carry : loop->carries) mark(carry.next);
      }
      for (Block* inner : blocks_of(statement)) sweep(*inner);
      if (is_dead(statement)) continue;
      for (const Expr use : uses_of(statement)) mark(use);
      kept.push_back(std::move(statement));
    }
    std::ranges::reverse(kept);
    block = std::move(kept);
  }

 private:
  bool is_dead(Statement& statement) {
    if (Contraction* contraction = statement.as<Contraction>()) {
      for (const MemoryId memory : memories_of(statement)) --reads_[memory];
      std::erase_if(contraction->sums,
                    [&](const auto& sum) { return !used_.contains(sum.result); });
      if (contraction->sums.empty()) return true;
      for (const MemoryId memory : memories_of(statement)) ++reads_[memory];
    }
    if (const Loop* loop = statement.as<Loop>()) return loop->body.empty() && loop->carries.empty();
    if (const Load* load = statement.as<Load>()) {
      if (!used_.contains(load->result)) --reads_[load->memory];
      return !used_.contains(load->result);
    }
    if (const Access* store = access_of(statement))
      return !function_.memories[store->memory].is_buffer() && reads_[store->memory] == 0;
    if (const Count* count = statement.as<Count>())
      return count->amount->is(0) || count->mask->is(0);
    const Nest* const nest = statement.as<Nest>();
    return nest && nest->body.empty();
  }

  void mark(Expr root) {
    walk(
        root, [&](Expr node) { return (node->varies & by_data) == 0 || used_.contains(node); },
        [&](Expr node) { used_.insert(node); });
  }

  Function& function_;
  std::vector<int> reads_;  // by memory
  std::unordered_set<Expr> used_;
};

}  // namespace

void remove_dead_code(Function& function) { Sweeper(function).sweep(function.body); }

}  // namespace sfjit::passes
