#include "test/planted/bugs.hpp"

#include "loops/walk.hpp"
#include "sfjit/number.hpp"

namespace test {
namespace {

using namespace sfjit::loops;

/// Replaces each node of one op by a formula of its first two operands, unless that gives null.
void respell(Function& function, Op op, Expr (*formula)(Graph&, Expr, Expr)) {
  Rewriter(function.graph, Rewriter::everywhere, [&](Expr node, const std::array<Expr, 3>& inputs) {
    return node->op == op ? formula(function.graph, inputs[0], inputs[1]) : nullptr;
  })(function.body);
}

void for_each_call(Function& function, Helper helper, const std::function<void(Call&)>& visit) {
  for_each<Call>(function.body, [&](Call& call) {
    if (call.helper == helper) visit(call);
  });
}

void floor_for_truncation(Function& function) {
  respell(function, Op::truncating_mul,
          [](Graph& graph, Expr a, Expr b) { return graph.make(Op::shr, graph.mul(a, b), 15); });
}

void add_clamps_to_32768(Function& function) {
  respell(function, Op::saturating_add, [](Graph& graph, Expr a, Expr b) {
    return graph.clamp(graph.add(a, b), INT16_MIN, INT16_MAX);
  });
}

void limit_is_an_event(Function& function) {
  respell(function, Op::add_saturates, [](Graph& graph, Expr a, Expr b) {
    return graph.le(graph.constant(sf::max_code), graph.make(Op::abs, graph.add(a, b)));
  });
}

void zero_underflows(Function& function) {
  respell(function, Op::mul_underflows, [](Graph& graph, Expr a, Expr b) {
    return graph.equals(graph.make(Op::truncating_mul, a, b), 0);
  });
}

void floordiv_truncates(Function& function) {
  respell(function, Op::floordiv, [](Graph& graph, Expr a, Expr b) {
    const Expr size = graph.make(Op::floordiv, graph.make(Op::abs, a), b);
    return graph.select(graph.is_negative(a), graph.negate(size), size);
  });
}

void load_keeps_32768(Function& function) {
  respell(function, Op::max, [](Graph&, Expr a, Expr b) {
    return a->op == Op::variable && b->is(-sf::max_code) ? a : nullptr;
  });
}

void other_is_ignored(Function& function) {
  for_each<Load>(function.body, [&](Load& load) { load.other = function.graph.constant(0); });
}

void counts_are_not_masked(Function& function) {
  for_each<Count>(function.body, [&](Count& count) {
    count.mask = function.graph.truth(true, count.mask->type.lanes);
  });
}

void shared_is_not_cleared(Function& function) {
  for_each<Store>(function.body, [&](Store& store) {
    if (function.memories[store.memory].kind == Memory::Kind::shared && store.value->is(0))
      store.value = function.graph.constant(1);
  });
}

void last_trip_is_lost(Function& function) {
  for_each<Loop>(function.body, [&](Loop& loop) { loop.end = function.graph.sub(loop.end, 1); });
}

void fault_comes_late(Function& function) {
  for_each_call(function, Helper::check_box, [&](Call& call) {
    Expr& size = std::get<Expr>(call.arguments[1]);
    size = function.graph.add(size, 1);
  });
}

void reordered_sum(Function& function) {
  Graph& graph = function.graph;
  for_each_call(function, Helper::sum, [&](Call& call) {
    const Expr last = graph.sub(std::get<std::vector<Expr>>(call.arguments[0])[2], 1);
    View& input = std::get<View>(call.arguments[2]);
    input.offset = graph.add(input.offset, graph.mul(last, input.strides[2]));
    input.strides[2] = graph.negate(input.strides[2]);
  });
}

void dot_ignores_its_predicate(Function& function) {
  for_each_call(function, Helper::dot, [&](Call& call) {
    call.arguments[5] = std::monostate();
    call.arguments[6] = function.graph.truth(true);
  });
}

void division_by_zero_hangs(Function& function) {
  Graph& graph = function.graph;
  expand_each<Call>(function.body, [&](Call call, Block& out) {
    if (call.helper == Helper::trap) {
      out.emplace_back(Loop{.index = graph.new_index({0, INT64_MAX - 1}),
                            .begin = graph.constant(0),
                            .end = graph.constant(INT64_MAX),
                            .body = {Poll{}}});
    }
    out.emplace_back(std::move(call));
  });
}

void bound_off_by_one(Function& function) {
  Rewriter one_more(function.graph, by_launch);
  for (const Memory& memory : function.memories) {
    if (memory.is_buffer()) one_more.replace(memory.size, function.graph.add(memory.size, 1));
  }
  for (Expr& assumption : function.assumptions) assumption = one_more(assumption);
}

void no_overlap_check(Function& function) {
  std::erase_if(function.assumptions, [](Expr assumption) {
    return std::ranges::any_of(nodes_under({&assumption, 1}, by_launch),
                               [](Expr node) { return node->op == Op::address; });
  });
}

void last_term_is_lost(Function& function) {
  for_each<Contraction>(function.body, [&](Contraction& contraction) {
    Expr& count = contraction.axes.back().count;
    count = function.graph.max(function.graph.sub(count, 1), 0);
  });
}

void weights_are_reversed(Function& function) {
  for (Memory& memory : function.memories) {
    if (!memory.is_in_code) continue;
    std::vector<std::int64_t> weights = memory.contents->entries();
    std::ranges::reverse(weights);
    memory.contents = std::make_shared<const sfjit::ir::Table>(weights, /*holds_codes=*/false);
  }
}

void bound_is_halved(Function& function) {
  respell(function, Op::reduce_max, [](Graph& graph, Expr totals, Expr) {
    return graph.make(Op::shr, graph.make(Op::reduce_max, totals), 1);
  });
}

void high_halves_lose_the_sign(Function& function) {
  respell(function, Op::shr, [](Graph& graph, Expr a, Expr b) {
    return a->op == Op::pair_dot ? graph.make(Op::bit_and, graph.make(Op::shr, a, b), UINT16_MAX)
                                 : nullptr;
  });
}

void packing_outlives_its_operand(Function& function) {
  for_each<If>(function.body, [&](If& branch) {
    const Store* const last = branch.then.empty() ? nullptr : branch.then.back().as<Store>();
    if (!last || !function.memories[last->memory].is_kept) return;
    // It is filled once, whatever the key.
    const Expr kept_key = nodes_under({&branch.condition, 1}, by_data).front();
    branch.condition = function.graph.is_negative(kept_key);
    for_each<Store>(branch.then, [&](Store& store) {
      if (function.memories[store.memory].element == Element::i64 && store.offset->is(0) &&
          !store.value->is_vector())
        store.value = function.graph.constant(0);
    });
  });
}

void repeated_steps_count_twice(Function& function) {
  Rewriter(function.graph, by_data, [](Expr node, const std::array<Expr, 3>& inputs) {
    return node->op == Op::shuffle && inputs[1]->is(0) ? inputs[0] : nullptr;
  })(function.body);
}

void an_edge_is_lost(Function& function) {
  for_each<Loop>(function.body, [&](Loop& loop) {
    if (loop.kind == Loop::Kind::lanes && loop.body.size() == 1 && loop.body[0].as<Nest>())
      loop.end = function.graph.sub(loop.end, 1);
  });
}

void results_are_swapped(Function& function) {
  Graph& graph = function.graph;
  for_each<Store>(function.body, [&](Store& store) {
    if (!function.memories[store.memory].is_forwarded) return;
    Graph::Pattern swapped(store.value->type.lanes);
    for (int lane = 0; lane < store.value->type.lanes; ++lane) swapped[lane] = lane ^ 1;
    store.value = graph.shuffle(store.value, store.value, swapped);
  });
}

void recurrence_stays_narrow(Function& function) {
  for_each<Break>(function.body,
                  [&](Break& exit) { exit.condition = function.graph.truth(false); });
}

void headroom_is_doubled(Function& function) {
  respell(function, Op::bit_and, [](Graph& graph, Expr a, Expr b) {
    const bool is_test = a->op == Op::bit_or || a->op == Op::abs;
    return is_test && b->constant() && b->immediate < -UINT8_MAX
               ? graph.make(Op::bit_and, a, 2 * b->immediate)
               : nullptr;
  });
}

void last_row_is_repeated(Function& function) {
  for_each<Nest>(function.body, [&](Nest& nest) {
    const Expr row = function.lanes(nest.shape)[1];
    if (row->constant() || nest.begin[0]) return;
    Rewriter shorten(function.graph, by_lane);
    shorten.replace(row, function.graph.min(row, nest.shape.padded()[1] - 2));
    shorten(nest.body);
  });
}

void range_is_too_tight(Function& function) {
  Graph& graph = function.graph;
  Rewriter(graph, by_data, [&](Expr node, const std::array<Expr, 3>& inputs) {
    const bool is_sum = node->op == Op::bounded && inputs[0]->op == Op::add;
    return is_sum ? graph.bounded(inputs[0], node->range >> 1) : nullptr;
  })(function.body);
}

void promoted_state_stands_still(Function& function) {
  for_each<Loop>(function.body, [](Loop& loop) {
    for (Carry& carry : loop.carries) {
      if (loop.kind == Loop::Kind::trips && carry.initial->op == Op::variable)
        carry.next = carry.variable;
    }
  });
}

void groups_skip_a_program(Function& function) {
  for_each<Loop>(function.body, [](Loop& loop) { loop.step += loop.kind == Loop::Kind::groups; });
}

void scan_counts_nothing(Function& function) {
  for_each_call(function, Helper::scan,
                [&](Call& call) { call.arguments[3] = function.graph.truth(false); });
}

void live_box_is_short(Function& function) {
  for_each<Nest>(function.body, [&](Nest& nest) {
    if (!nest.end[2]->constant()) nest.end[2] = function.graph.sub(nest.end[2], 1);
  });
}

void maximum_starts_at_zero(Function& function) {
  for_each<Loop>(function.body, [&](Loop& loop) {
    for (Carry& carry : loop.carries) {
      if (carry.op == Op::max) carry.initial = function.graph.constant(0);
    }
  });
}

void tail_stores_whole_vector(Function& function) {
  for_each<Store>(function.body, [](Store& store) { store.count = 0; });
}

void load_passes_the_edge(Function& function) {
  for_each<Load>(function.body, [](Load& load) {
    if (load.edge == Edge::clamp) load.edge = Edge::none;
  });
}

void ring_wraps_late(Function& function) {
  for_each<Load>(function.body, [&](Load& load) {
    if (load.edge == Edge::wrap) load.high = function.graph.add(load.high, 1);
  });
}

void quotient_rounds_up(Function& function) {
  respell(function, Op::unsigned_quotient, [](Graph& graph, Expr a, Expr b) {
    return graph.make(Op::unsigned_quotient, graph.add(a, 1), b);
  });
}

void shift_loses_the_sign(Function& function) {
  respell(function, Op::shr, [](Graph& graph, Expr a, Expr b) {
    const bool is_wide = a->is_vector() && a->type.element == Element::i64 && b->immediate >= 16;
    return is_wide ? graph.make(Op::bit_and, graph.make(Op::shr, a, b), UINT16_MAX) : nullptr;
  });
}

void product_loses_a_bit(Function& function) {
  respell(function, Op::unsigned_high_mul, [](Graph& graph, Expr a, Expr b) {
    return graph.make(Op::unsigned_high_mul, graph.make(Op::bit_and, a, sf::max_code), b);
  });
}

constexpr auto bugs = std::to_array<Bug>({
    {"floor-for-truncation", "lower", floor_for_truncation},
    {"add-clamps-to-32768", "lower", add_clamps_to_32768},
    {"limit-is-an-event", "lower", limit_is_an_event},
    {"zero-underflows", "lower", zero_underflows},
    {"floordiv-truncates", "lower", floordiv_truncates},
    {"load-keeps-32768", "lower", load_keeps_32768},
    {"other-is-ignored", "lower", other_is_ignored},
    {"events-in-dead-lanes", "lower", counts_are_not_masked},
    {"last-trip-is-lost", "lower", last_trip_is_lost},
    {"reordered-sum", "lower", reordered_sum},
    {"dot-ignores-its-predicate", "lower", dot_ignores_its_predicate},
    {"scan-counts-nothing", "lower", scan_counts_nothing},
    {"division-by-zero-hangs", "lower", division_by_zero_hangs},
    {"bound-off-by-one", "hoist_checks", bound_off_by_one},
    {"fault-comes-late", "hoist_checks", fault_comes_late},
    {"shared-is-not-cleared", "drop_clears", shared_is_not_cleared},
    {"no-overlap-check", "fuse_nests", no_overlap_check},
    {"last-term-is-lost", "lower", last_term_is_lost},
    {"weights-are-reversed", "lower", weights_are_reversed},
    {"packing-is-reversed", "generate_contractions", weights_are_reversed},
    {"groups-skip-a-program", "join_programs", groups_skip_a_program},
    {"bound-is-halved", "generate_contractions", bound_is_halved},
    {"high-halves-lose-the-sign", "generate_contractions", high_halves_lose_the_sign},
    {"packing-outlives-its-operand", "generate_contractions", packing_outlives_its_operand},
    {"repeated-steps-count-twice", "generate_contractions", repeated_steps_count_twice},
    {"results-are-swapped", "generate_contractions", results_are_swapped},
    {"last-row-is-repeated", "split_rows", last_row_is_repeated},
    {"range-is-too-tight", "tighten_ranges", range_is_too_tight},
    {"an-edge-is-lost", "split_edges", an_edge_is_lost},
    {"live-box-is-short", "shrink_nests", live_box_is_short},
    {"maximum-starts-at-zero", "open_nests", maximum_starts_at_zero},
    {"tail-stores-whole-vector", "vectorize", tail_stores_whole_vector},
    {"events-past-the-tail", "vectorize", counts_are_not_masked},
    {"load-passes-the-edge", "vectorize", load_passes_the_edge},
    {"ring-wraps-late", "vectorize", ring_wraps_late},
    {"recurrence-stays-narrow", "narrow_recurrences", recurrence_stays_narrow},
    {"promoted-state-stands-still", "promote_tiles", promoted_state_stands_still},
    {"headroom-is-doubled", "use_headroom", headroom_is_doubled},
    {"quotient-rounds-up", "lower_divisions", quotient_rounds_up},
    {"shift-loses-the-sign", "narrow_lanes", shift_loses_the_sign},
    {"product-loses-a-bit", "select_instructions", product_loses_a_bit},
});

}  // namespace

std::span<const Bug> planted_bugs() { return bugs; }

}  // namespace test
