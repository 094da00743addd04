#include "loops/walk.hpp"

#include "loops/reads.hpp"

namespace sfjit::loops {

Access* access_of(Statement& statement) {
  if (auto* load = statement.as<Load>()) return load;
  if (auto* store = statement.as<Store>()) return store;
  return statement.as<Reduce>();
}

const Access* access_of(const Statement& statement) {
  return access_of(const_cast<Statement&>(statement));
}

std::vector<Block*> blocks_of(Statement& statement) {
  return match(statement, [](auto& any) -> std::vector<Block*> {
    if constexpr (requires { any.body; }) return {&any.body};
    if constexpr (requires { any.then; }) return {&any.then, &any.otherwise};
    return {};
  });
}

std::vector<const Block*> blocks_of(const Statement& statement) {
  const std::vector<Block*> blocks = blocks_of(const_cast<Statement&>(statement));
  return {blocks.begin(), blocks.end()};
}

void for_each_use(Statement& statement, const std::function<void(Expr&)>& visit) {
  const auto use = [&](auto&... exprs) { ((exprs ? visit(exprs) : void()), ...); };
  const auto use_all = [&](auto& exprs) { std::ranges::for_each(exprs, use); };
  const auto use_argument = Overloaded{[&](Expr& number) { use(number); },
                                       [&](std::vector<Expr>& numbers) { use_all(numbers); },
                                       [&](View& view) {
                                         use(view.offset);
                                         use_all(view.strides);
                                       },
                                       [](std::monostate) {}};
  match(
      statement,
      [&](Load& load) {
        use(load.offset, load.mask, load.other, load.low, load.high, load.stride, load.last,
            load.distances, load.prefetched);
      },
      [&](std::derived_from<Store> auto& store) {
        use(store.offset, store.mask, store.value, store.stride, store.last, store.distances,
            store.prefetched);
      },
      [&](Contraction& contraction) {
        for (Contraction::Axis& axis : contraction.axes) use(axis.count);
        for (Contraction::Sum& sum : contraction.sums) use(sum.term);
      },
      [&](Count& count) { use(count.amount, count.mask); },
      [&](Charge& charge) { use(charge.times); },
      [&](Check& check) { use(check.offset, check.mask, check.op); },
      [&](Call& call) {
        for (Call::Operand& argument : call.arguments) std::visit(use_argument, argument);
      },
      [&](Nest& nest) {
        use_all(nest.begin);
        use_all(nest.end);
      },
      [&](Loop& loop) {
        use(loop.begin, loop.end);
        for (Carry& carry : loop.carries) use(carry.initial);
      },
      [&](If& branch) { use(branch.condition); }, [&](Guard& guard) { use(guard.condition); },
      [&](Break& exit) { use(exit.condition); }, [](Poll&) {}, [](Let&) {}, [](Tally&) {},
      [](Part&) {});
}

std::vector<Expr> uses_of(const Statement& statement) {
  if (const Let* let = statement.as<Let>())
    return {let->value->operands().begin(), let->value->operands().end()};
  std::vector<Expr> uses;
  for_each_use(const_cast<Statement&>(statement), [&](Expr use) { uses.push_back(use); });
  return uses;
}

std::vector<Expr> definitions_of(const Statement& statement) {
  if (const Let* let = statement.as<Let>()) return {let->value};
  if (const Load* load = statement.as<Load>()) return {load->result};
  std::vector<Expr> results;
  if (const auto* contraction = statement.as<Contraction>())
    std::ranges::transform(contraction->sums, std::back_inserter(results),
                           &Contraction::Sum::result);
  if (const Loop* loop = statement.as<Loop>())
    std::ranges::transform(loop->carries, std::back_inserter(results), &Carry::result);
  return results;
}

void for_each_use_within(Block& block, const std::function<void(Expr&)>& visit) {
  for (Statement& statement : block) {
    for_each_use(statement, visit);
    for (Block* inner : blocks_of(statement)) for_each_use_within(*inner, visit);
    if (Loop* loop = statement.as<Loop>()) {
      for (Carry& carry : loop->carries) {
        visit(carry.next);
        if (carry.operand) visit(carry.operand);
      }
    }
  }
}

void for_each_outer_block(Block& block, const std::function<void(Block&)>& visit) {
  for (Statement& statement : block) {
    if (statement.as<Nest>()) continue;
    for (Block* inner : blocks_of(statement)) for_each_outer_block(*inner, visit);
  }
  visit(block);
}

void append(Block& block, Block more) {
  block.insert(block.end(), std::make_move_iterator(more.begin()),
               std::make_move_iterator(more.end()));
}

std::vector<Expr> nodes_under(std::span<const Expr> roots, unsigned varies) {
  std::vector<Expr> nodes;
  std::unordered_set<Expr> seen;
  for (const Expr root : roots) {
    walk(
        root, [&](Expr node) { return (node->varies & varies) == 0 || seen.contains(node); },
        [&](Expr node) {
          seen.insert(node);
          nodes.push_back(node);
        });
  }
  return nodes;
}

Expr Rewriter::operator()(Expr root) {
  const auto is_skipped = [&](Expr node) {
    return varies_ != everywhere && (node->varies & varies_) == 0;
  };
  const auto result = [&](Expr node) { return is_skipped(node) ? node : done_.at(node); };
  walk(
      root, [&](Expr node) { return is_skipped(node) || done_.contains(node); },
      [&](Expr node) {
        std::array<Expr, 3> operands{};
        std::ranges::transform(node->operands(), operands.begin(), result);
        const Expr special = rule_ ? rule_(node, operands) : nullptr;
        (done_[node] = special ? special : graph_.remake(node, operands))
            ->inherit_origin(node->origin);
      });
  return result(root);
}

void Rewriter::operator()(Block& block) {
  for_each_use_within(block, [&](Expr& use) { use = (*this)(use); });
}

Expr substitute(Graph& graph, Expr root, Expr leaf, Expr value) {
  if (leaf->constant()) return root;
  Rewriter rewrite(graph, leaf->varies);
  rewrite.replace(leaf, value);
  return rewrite(root);
}

std::vector<MemoryId> memories_of(const Statement& statement) {
  if (const Access* access = access_of(statement)) return {access->memory};
  std::vector<MemoryId> memories;
  if (statement.as<Contraction>()) {
    for (const Expr read : reads_under(uses_of(statement)))
      memories.push_back(access_of(read).memory);
  }
  if (const Call* call = statement.as<Call>()) {
    for (const Call::Operand& argument : call->arguments) {
      if (const View* view = std::get_if<View>(&argument)) memories.push_back(view->memory);
    }
  }
  return memories;
}

std::vector<MemoryId> memories_written(const Statement& statement) {
  std::vector<MemoryId> memories;
  const Access* const access = access_of(statement);
  if (access && !statement.as<Load>()) memories.push_back(access->memory);
  if (const Call* call = statement.as<Call>()) {
    for (const Call::Operand& argument : call->arguments) {
      const View* const view = std::get_if<View>(&argument);
      if (view && view->is_written) memories.push_back(view->memory);
    }
  }
  for (const Block* block : blocks_of(statement)) {
    for (const Statement& inner : *block)
      std::ranges::copy(memories_written(inner), std::back_inserter(memories));
  }
  return memories;
}

std::vector<int> count_reads(const Function& function) {
  std::vector<int> reads(function.memories.size());
  for_each_statement(function.body, [&](const Statement& statement) {
    if (statement.as<Store>() || statement.as<Reduce>()) return;
    for (const MemoryId memory : memories_of(statement)) ++reads[memory];
  });
  return reads;
}

Block clone(Function& function, Block block, unsigned varies) {
  Graph& graph = function.graph;
  Rewriter rename(graph, by_data | by_trip);
  const auto renew = [&](Expr& leaf) {
    const Expr fresh = leaf->op == Op::index
                           ? graph.new_index(leaf->range)
                           : graph.new_variable(leaf->type, leaf->range, leaf->varies | varies);
    rename.replace(std::exchange(leaf, fresh), fresh);
  };
  for_each<Load>(block, [&](Load& load) { renew(load.result); });
  for_each<Contraction>(block, [&](Contraction& contraction) {
    for (Contraction::Sum& sum : contraction.sums) renew(sum.result);
  });
  for_each<Loop>(block, [&](Loop& loop) {
    renew(loop.index);
    for (Carry& carry : loop.carries) {
      renew(carry.variable);
      renew(carry.result);
    }
  });
  rename(block);
  return block;
}

int weight_of(const Block& block) {
  int weight = 0;
  for_each_statement(block, [&](const Statement&) { ++weight; });
  return weight;
}

}  // namespace sfjit::loops
