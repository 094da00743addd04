// Where every vector of a nest runs the same trips, as in a filter, prepares once the scalars that
// each trip spreads over its lanes. A table holds each twice over, since x86 spreads 32 bits from
// memory for free.
//
// Safe because those scalars depend only on the trip, on what is known before the nest, and on
// loads that no earlier store of the nest may alias. The table is filled only if there is a vector.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr Wide most_trips = 1024;

class Tabulator {
 public:
  Tabulator(Function& function, const Loop& outer)
      : function_(function), graph_(function.graph), changing_{outer.index} {
    for (const Carry& carry : outer.carries) changing_.insert(carry.variable);
  }

  /// Returns the loops that fill the tables.
  Block run(Block& body) {
    Block fills;
    for (Statement& statement : body) {
      std::ranges::copy(memories_written(statement), std::back_inserter(stored_));
      if (Loop* loop = statement.as<Loop>(); loop && is_shared(*loop)) tabulate(*loop, fills);
      for (const Expr each : definitions_of(statement)) changing_.insert(each);
    }
    return fills;
  }

 private:
  bool is_fixed(std::span<const Expr> values) const {
    return std::ranges::none_of(nodes_under(values, by_trip | by_data),
                                [&](Expr node) { return changing_.contains(node); });
  }

  bool is_shared(const Loop& loop) const {
    return loop.most_trips() <= most_trips && is_fixed(std::array{loop.begin, loop.end}) &&
           std::ranges::all_of(loop.body, is_flat);
  }

  void tabulate(Loop& loop, Block& fills) {
    Loop fill{Loop::Kind::lanes, graph_.new_index(loop.index->range), loop.begin, loop.end};
    Rewriter to_fill(graph_, by_trip | by_data);
    to_fill.replace(loop.index, fill.index);
    for (const Carry& carry : loop.carries) changing_.insert(carry.variable);
    std::unordered_set<Expr> per_trip{loop.index};
    for (const Statement& statement : loop.body) {
      const Load* const load = statement.as<Load>();
      if (!load) continue;
      const auto aliases = [&](MemoryId memory) {
        return function_.may_alias(memory, load->memory);
      };
      if (load->result->is_vector() || !is_fixed(uses_of(statement)) ||
          std::ranges::any_of(stored_, aliases)) {
        changing_.insert(load->result);
        continue;
      }
      Block copy{statement};
      to_fill(copy);
      to_fill.replace(load->result,
                      copy[0].as<Load>()->result = graph_.new_variable({}, load->result->range));
      append(fill.body, std::move(copy));
      per_trip.insert(load->result);
    }

    const auto place = [&](Expr index) {
      return graph_.sub(index, static_cast<std::int64_t>(index->range.low));
    };
    Block reads;
    Rewriter to_table(
        graph_, by_trip | by_data, [&](Expr node, const std::array<Expr, 3>&) -> Expr {
          if (node->op != Op::splat || node->type.element != Element::i16 ||
              !is_fixed({&node, 1}) ||
              std::ranges::none_of(nodes_under({&node, 1}, by_trip | by_data),
                                   [&](Expr each) { return per_trip.contains(each); }))
            return nullptr;
          const MemoryId table = function_.new_tile(static_cast<std::int64_t>(loop.most_trips()),
                                                    range_of(Element::i32));
          const Expr twice =
              graph_.mul(graph_.make(Op::bit_and, to_fill(node->inputs[0]), UINT16_MAX), 0x10001);
          fill.body.emplace_back(function_.store(table, place(fill.index), twice));
          const Expr pair = graph_.new_variable({}, range_of(Element::i32));
          reads.emplace_back(Load{{table, place(loop.index), graph_.truth(true)}, pair});
          return graph_.bounded(
              graph_.reinterpret(graph_.splat(pair, {Element::i32, node->type.lanes / 2}),
                                 Element::i16),
              node->range);
        });
    to_table(loop.body);
    for (Carry& carry : loop.carries) carry.next = to_table(carry.next);
    if (reads.empty()) return;
    append(reads, std::exchange(loop.body, {}));
    loop.body = std::move(reads);
    function_.note(loop.origin, Path::tabulated);
    fills.emplace_back(std::move(fill));
  }

  Function& function_;
  Graph& graph_;
  std::unordered_set<Expr> changing_;  // from one vector to the next
  std::vector<MemoryId> stored_;
};

}  // namespace

void tabulate_scalars(Function& function) {
  expand_each<Loop>(function.body, [&](Loop loop, Block& out) {
    if (loop.kind == Loop::Kind::lanes && loop.step > 1 && loop.most_trips() > 2) {
      if (Block fills = Tabulator(function, loop).run(loop.body); !fills.empty()) {
        const Expr runs = function.graph.lt(loop.begin, loop.end);
        append(out, runs->is(1) ? std::move(fills) : Block{If{runs, std::move(fills)}});
      }
    }
    out.emplace_back(std::move(loop));
  });
}

}  // namespace sfjit::passes
