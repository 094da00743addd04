// Runs a recurrence over two or three lanes on scalars, if its carries need 64 bits or its lanes
// lie far apart. A vector then takes several times as long, and each trip waits for the one before.
//
// Safe because each statement runs for every lane, in order, before the next one does.
#include "analysis/progression.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr std::int64_t most_scalars = 3;

bool gains(Graph& graph, const Loop& loop) {
  if (loop.kind != Loop::Kind::vector || !loop.carries.empty() || !loop.begin->is(0) ||
      !loop.end->constant() || !loop.end->range.within({1, most_scalars}))
    return false;
  const analysis::Varying varying(loop.body, loop.index);
  bool is_slow = false;
  for_each<Loop>(loop.body, [&](const Loop& inner) {
    for (const Carry& carry : inner.carries)
      is_slow = is_slow || element_for(carry.variable->range) == Element::i64;
    for_each<Store>(inner.body, [&](const Store& store) {
      is_slow = is_slow || !analysis::progression(graph, store.offset, varying).short_stride();
    });
  });
  return is_slow;
}

class Scalarizer {
 public:
  Scalarizer(Function& function, const Loop& loop) : function_(function), graph_(function.graph) {
    for (std::int64_t lane = 0; lane < loop.end->immediate; ++lane)
      lanes_.emplace_back(graph_, by_trip | by_data).replace(loop.index, graph_.constant(lane));
  }

  Block convert(const Block& body) {
    Block out;
    for (const Statement& statement : body) {
      if (const Loop* loop = statement.as<Loop>()) {
        out.emplace_back(inner_loop(*loop));
        continue;
      }
      for (Rewriter& lane : lanes_) {
        Statement& copy = out.emplace_back(statement);
        for_each_use(copy, [&](Expr& use) { use = lane(use); });
        if (Load* load = copy.as<Load>()) load->result = renew(lane, load->result);
      }
    }
    return out;
  }

 private:
  Expr renew(Rewriter& lane, Expr variable) {
    const Expr own = graph_.new_variable(variable->type, variable->range);
    lane.replace(variable, own);
    return own;
  }

  Loop inner_loop(const Loop& loop) {
    function_.note(loop.origin, Path::scalarized);
    Loop shared{loop.kind, loop.index, lanes_[0](loop.begin), lanes_[0](loop.end)};
    for (Rewriter& lane : lanes_) {
      for (const Carry& carry : loop.carries)
        shared.carries.push_back(
            {renew(lane, carry.variable), lane(carry.initial), nullptr, renew(lane, carry.result)});
    }
    shared.body = convert(loop.body);
    auto own = shared.carries.begin();
    for (Rewriter& lane : lanes_) {
      for (const Carry& carry : loop.carries) own++->next = lane(carry.next);
    }
    return shared;
  }

  Function& function_;
  Graph& graph_;
  std::vector<Rewriter> lanes_;
};

}  // namespace

void scalarize(Function& function) {
  expand_each<Loop>(function.body, [&](Loop loop, Block& out) {
    if (gains(function.graph, loop))
      return append(out, Scalarizer(function, loop).convert(loop.body));
    out.emplace_back(std::move(loop));
  });
}

}  // namespace sfjit::passes
