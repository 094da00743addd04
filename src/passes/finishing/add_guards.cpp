// Puts the body in a loop over a row of the grid, behind tests of all that it takes for granted.
//
// Safe because the tests come before any effect of their program, which the slow path can then run
// from its start.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

/// Takes the charges that every program has out of the body, and gives them for a whole row. A
/// guard that fails first takes back those of the programs that are left.
Block charge_for_row(Function& function, Block& guards) {
  Graph& graph = function.graph;
  const Expr program = function.program(0),
             stop = graph.input(Op::row, 1, program->range + Interval::of(1));
  Block charges, refunds;
  if (function.version == Version::checked) return charges;
  std::erase_if(function.body, [&](const Statement& statement) {
    const Charge* const charge = statement.as<Charge>();
    if (!charge || !charge->times->is(1)) return false;
    charges.emplace_back(
        Charge{charge->each, graph.sub(stop, graph.input(Op::row, 0, program->range))});
    refunds.emplace_back(Charge{charge->each, graph.sub(program, stop)});
    return true;
  });
  refunds.emplace_back(Guard{graph.truth(false)});
  expand_each<Guard>(guards, [&](const Guard& guard, Block& out) {
    out.emplace_back(If{graph.invert(guard.condition), refunds, {}, /*is_rare=*/true});
  });
  return charges;
}

}  // namespace

void add_guards(Function& function) {
  Graph& graph = function.graph;
  const Expr program = function.program(0);
  std::set<Expr, ById> for_row, for_program;
  for (const Expr assumption : std::exchange(function.assumptions, {})) {
    for (const Expr condition : conjuncts(assumption)) {
      const std::vector<Expr> nodes = nodes_under({&condition, 1}, by_launch);
      (std::ranges::find(nodes, program) == nodes.end() ? for_row : for_program).insert(condition);
    }
  }
  const auto guard = [&](Block& block, const auto& conditions) {
    const std::vector<Expr> all(conditions.begin(), conditions.end());
    // In groups, so that a long kernel's guards can be split between functions.
    constexpr std::size_t most_together = 32;
    for (std::size_t at = 0; at < all.size(); at += most_together)
      block.emplace_back(Guard{conjunction(
          graph, std::span(all).subspan(at, std::min(most_together, all.size() - at)))});
  };

  // The groups of join_programs have tested the guards of the whole row.
  Block groups;
  if (const Loop* first = function.body.front().as<Loop>();
      first && first->kind == Loop::Kind::groups) {
    groups.push_back(std::move(function.body.front()));
    function.body.erase(function.body.begin());
  }
  Loop programs{Loop::Kind::programs, program};
  programs.body.emplace_back(Poll{});
  guard(programs.body, for_program);
  const Block charges = groups.empty() && !function.target.has(out_of_order)
                            ? charge_for_row(function, programs.body)
                            : Block();
  append(programs.body, std::exchange(function.body, {}));
  guard(function.body, std::exchange(function.argument_assumptions, {}));
  guard(function.body, for_row);
  if (!function.setup.empty()) {
    const Expr is_first = graph.equals(graph.input(Op::is_resumed, 0, {0, 1}), 0);
    function.body.emplace_back(If{is_first, std::exchange(function.setup, {})});
  }
  append(function.body, charges);
  append(function.body, std::move(groups));
  function.body.emplace_back(std::move(programs));
}

}  // namespace sfjit::passes
