// Gives each tile, shared tile and slot its place in the scratch.
//
// Safe because two share bytes only if the last statement that touches one comes before the first
// that touches the other. What is touched in a loop lives through all of the outermost loop that
// does not also hold its first use; within the loops along a nest's axes, through all of those.
#include "loops/walk.hpp"
#include "passes/passes.hpp"
#include "support/layout.hpp"
#include "support/wrapping.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

class Lifetimes {
 public:
  explicit Lifetimes(const Function& function)
      : function_(function), lives_(function.memories.size()) {
    scan(function.body);
    for (std::size_t id = 0; id < lives_.size(); ++id) {
      if (function.memories[id].is_kept) lives_[id] = {lives_[id].size, 0, now_};
    }
  }

  const std::vector<Lifetime>& lives() const { return lives_; }

 private:
  struct Open {
    int first;
    bool is_in_nest;
    std::set<MemoryId> held{};  // until its end
  };

  void scan(const Block& block) {
    for (const Statement& statement : block) {
      ++now_;
      for (const MemoryId memory : memories_of(statement)) touch(memory);
      const Loop* const loop = statement.as<Loop>();
      if (loop)
        loops_.push_back(
            {now_, loop->kind == Loop::Kind::lanes || loop->kind == Loop::Kind::steps});
      for (const Block* inner : blocks_of(statement)) scan(*inner);
      if (!loop) continue;
      for (const MemoryId memory : loops_.back().held) lives_[memory].last = now_;
      loops_.pop_back();
    }
  }

  void touch(MemoryId id) {
    const Memory& memory = function_.memories[id];
    if (!memory.is_in_scratch() || memory.kind == Memory::Kind::workspace) return;
    Lifetime& life = lives_[id];
    if (life.size == 0)
      life = {
          round_up(memory.size->immediate * bits(memory.element) / 8, function_.target.alignment),
          now_};
    life.last = now_;
    for (Open& loop : loops_) {
      if (!loop.is_in_nest && loop.first <= life.first) continue;
      life.first = std::min(life.first, loop.first);
      loop.held.insert(id);
      break;
    }
  }

  const Function& function_;
  std::vector<Lifetime> lives_;
  std::vector<Open> loops_;
  int now_ = 0;
};

}  // namespace

void lay_out_scratch(Function& function) {
  const Layout layout = lay_out(Lifetimes(function).lives());
  std::int64_t size = layout.size;
  for (auto& [value, place] : function.slots) {
    const std::int64_t bytes = std::max(8, value->type.lanes * bits(value->type.element) / 8);
    place = (size + bytes - 1) / bytes * bytes;
    size = place + bytes;
  }
  size = round_up(size, function.target.alignment);
  std::int64_t workspace = 0;
  for (std::size_t id = 0; id < function.memories.size(); ++id) {
    Memory& memory = function.memories[id];
    if (!memory.is_in_scratch()) continue;
    const bool is_workspace = memory.kind == Memory::Kind::workspace;
    memory.place = is_workspace ? size : layout.offsets[id];
    if (is_workspace) workspace = std::max(workspace, 2 * memory.size->immediate);
  }
  function.scratch_bytes = size + workspace;
}

}  // namespace sfjit::passes
