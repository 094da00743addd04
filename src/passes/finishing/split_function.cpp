// Splits a long body into functions, since the compiler's time grows faster than a function's size.
//
// Safe because the parts run in the same order, and a value that one defines and another uses
// passes through a slot of its own in the scratch.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

// Below the first, a kernel stays whole: a split costs a hot loop its registers.
constexpr int heaviest_whole = 4000, heaviest_part = 1000;

int own_weight(const Statement& statement) {
  const Loop* const loop = statement.as<Loop>();
  if (loop) return 10 + static_cast<int>(loop->carries.size());
  const Let* const let = statement.as<Let>();
  if (let) return std::max(1, let->value->type.lanes * bits(let->value->type.element) / 256);
  return statement.as<Call>() ? 10 : 3;
}

/// Returns the weight that stays in the block's own function.
int split(Block& block, int most) {
  std::vector<int> weights;
  for (Statement& statement : block) {
    weights.push_back(own_weight(statement));
    for (Block* inner : blocks_of(statement)) weights.back() += split(*inner, most);
  }
  const int total = std::reduce(weights.begin(), weights.end());
  if (total <= most) return total;
  Block parts;
  int room = 0;
  for (std::size_t at = 0; at < block.size(); ++at) {
    if (block[at].as<Break>()) {  // which has to stay in the function of its loop
      parts.push_back(std::move(block[at]));
      room = 0;
      continue;
    }
    if (weights[at] > room) {
      parts.emplace_back(Part{});
      room = heaviest_part;
    }
    room -= weights[at];
    parts.back().as<Part>()->body.push_back(std::move(block[at]));
  }
  block = std::move(parts);
  return 3 * static_cast<int>(block.size());
}

class SlotFinder {
 public:
  explicit SlotFinder(Function& function) : function_(function) {}

  void scan(const Block& block, const void* owner) {
    for (const Statement& statement : block) {
      for (const Expr node : uses_of(statement)) use(node, owner);
      for (const Expr node : definitions_of(statement)) owners_[node] = owner;
      const Loop* const loop = statement.as<Loop>();
      if (loop) {
        // Any function can read a program's index from the context.
        if (loop->kind != Loop::Kind::programs) owners_[loop->index] = owner;
        for (const Carry& carry : loop->carries) owners_[carry.variable] = owner;
      }
      for (const Block* inner : blocks_of(statement))
        scan(*inner, statement.as<Part>() ? inner : owner);
      if (loop) {
        for (const Carry& carry : loop->carries) use(carry.next, owner);
      }
    }
  }

 private:
  void use(Expr node, const void* user) {
    if (const auto found = owners_.find(node); found != owners_.end() && found->second != user)
      function_.slots.emplace(node, 0);
  }

  Function& function_;
  std::unordered_map<Expr, const void*> owners_;
};

}  // namespace

void split_function(Function& function) {
  int total = 0;
  for_each_statement(function.body,
                     [&](const Statement& statement) { total += own_weight(statement); });
  if (total <= heaviest_whole) return;
  split(function.body, heaviest_part);
  SlotFinder(function).scan(function.body, &function);
  function.notes.insert({ir::no_value, Path::split_function});
}

}  // namespace sfjit::passes
