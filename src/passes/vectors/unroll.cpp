#include "passes/vectors/unroll.hpp"

#include "loops/walk.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

bool is_short(const Loop& loop) {
  constexpr std::size_t most_trips = 64, most_nodes = 512;
  if (!loop.begin->constant() || !loop.end->constant() || loop.most_trips() > most_trips)
    return false;
  std::vector<Expr> roots;
  for (const Statement& statement : loop.body) {
    if (!statement.as<Load>()) return false;
    std::ranges::copy(uses_of(statement), std::back_inserter(roots));
  }
  std::ranges::transform(loop.carries, std::back_inserter(roots), &Carry::next);
  return nodes_under(roots, by_trip | by_data).size() * loop.most_trips() <= most_nodes;
}

/// Returns the carries' last values.
std::vector<Expr> unroll(Graph& graph, const Loop& loop, Block& out) {
  std::vector<Expr> carried;
  std::ranges::transform(loop.carries, std::back_inserter(carried), &Carry::initial);
  for (std::int64_t trip = loop.begin->immediate; trip < loop.end->immediate; ++trip) {
    Rewriter rewrite(graph, by_trip | by_data);
    rewrite.replace(loop.index, graph.constant(trip));
    for (std::size_t at = 0; at < carried.size(); ++at) {
      const Expr variable = loop.carries[at].variable;
      rewrite.replace(variable, graph.bounded(carried[at], variable->range));
    }
    for (Statement statement : loop.body) {
      for_each_use(statement, [&](Expr& use) { use = rewrite(use); });
      Expr& result = statement.as<Load>()->result;
      const Expr own = graph.new_variable({}, result->range, result->varies);
      rewrite.replace(std::exchange(result, own), own);
      out.push_back(std::move(statement));
    }
    for (std::size_t at = 0; at < carried.size(); ++at)
      carried[at] = rewrite(loop.carries[at].next);
  }
  return carried;
}

}  // namespace

Block unroll_short_loops(Graph& graph, Block body) {
  Rewriter results(graph, by_data);
  Block out;
  for (Statement& statement : body) {
    Block one{std::move(statement)};
    results(one);
    const Loop* const loop = one[0].as<Loop>();
    if (!loop || !is_short(*loop)) {
      append(out, std::move(one));
      continue;
    }
    const std::vector<Expr> last = unroll(graph, *loop, out);
    for (std::size_t at = 0; at < last.size(); ++at) {
      const Expr result = loop->carries[at].result;
      results.replace(result, graph.bounded(last[at], result->range));
    }
  }
  return out;
}

}  // namespace sfjit::passes
