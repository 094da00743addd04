// Hands sums of products to a helper: a reduction over an axis, the same summed over the trips of a
// loop too, or a carry that gains one product on each trip.
//
// Safe because a sum of ints does not depend on order, and the helpers are exact. The factors are
// read earlier than they were only where no store that may alias lies between.
#include "analysis/affine.hpp"
#include "passes/int_dot.hpp"
#include "passes/passes.hpp"

#include <ranges>

namespace sfjit::passes {
namespace {

using namespace loops;

// Far from wrapping, and beyond any loop that ends.
constexpr Wide deepest = Wide{1} << 48;

class Finder {
 public:
  explicit Finder(Function& function)
      : function_(function), graph_(function.graph), readers_(count_reads(function)) {}

  void run(Block& block) {
    Block out;
    for (auto at = block.begin(); at != block.end(); ++at) {
      Nest* const nest = at->as<Nest>();
      if (Loop* loop = at->as<Loop>()) {
        if (take_loop_of_reductions(*loop, out)) continue;
        run(loop->body);
      }
      if (!nest || !(take_reduction(*nest, {at + 1, block.end()}, out) || take_carry(*nest, out)))
        out.push_back(std::move(*at));
    }
    block = std::move(out);
  }

 private:
  /// The two factors of a term, in which the loads among `statements` have become reads.
  std::optional<std::array<Expr, 2>> factors_of(Expr term, std::span<const Statement> statements) {
    Rewriter unload(graph_, by_data);
    for (const Statement& statement : statements) {
      const Load* const load = statement.as<Load>();
      if (!load) return std::nullopt;
      const Access access{load->memory, unload(load->offset), unload(load->mask), load->origin};
      unload.replace(load->result, make_read(function_, access, unload(load->other)));
    }
    term = unload(term);
    const auto is_lane_variable = [](Expr node) { return node->op == Op::variable; };
    if (std::ranges::any_of(nodes_under({&term, 1}, by_lane), is_lane_variable))
      return std::nullopt;
    if (term->op != Op::mul) return std::array{graph_.constant(1), term};
    return std::array{term->inputs[0], term->inputs[1]};
  }

  std::optional<SumOfProducts> as_sum(const Nest& nest) {
    const Reduce* const reduce = nest.body.back().as<Reduce>();
    if (!reduce || reduce->op != Op::add) return std::nullopt;
    const unsigned summed = function_.position(nest.shape)->varies & ~reduce->offset->varies;
    const auto factors =
        factors_of(reduce->value, std::span(nest.body).first(nest.body.size() - 1));
    if (!std::has_single_bit(summed) || !factors) return std::nullopt;
    return SumOfProducts{nest.shape, std::countr_zero(summed), *factors, nullptr, nest.is_dot};
  }

  /// Null unless it is the only one anywhere.
  const Load* load_of_sums(const Nest& reducing, const Nest& reader) const {
    const MemoryId tile = reducing.body.back().as<Reduce>()->memory;
    const Load* found = nullptr;
    for_each<Load>(reader.body,
                   [&](const Load& load) { found = load.memory == tile ? &load : found; });
    return readers_[tile] == 1 && found && found->mask->is(1) ? found : nullptr;
  }

  /// Makes a nest read other sums than those of `tile`.
  Nest redirected(const Nest& reader, MemoryId tile, MemoryId sums) {
    Block copy = clone(function_, {reader},
                       [&](Load& load) { load.memory = load.memory == tile ? sums : load.memory; });
    return std::move(*copy[0].as<Nest>());
  }

  bool take_reduction(const Nest& nest, std::span<Statement> later, Block& out) {
    constexpr std::size_t most_passed = 8;
    const std::optional<SumOfProducts> sum = as_sum(nest);
    if (!sum) return false;
    for (Statement& statement : later.first(std::min(later.size(), most_passed))) {
      Nest* const reader = statement.as<Nest>();
      if (!reader || !load_of_sums(nest, *reader)) continue;
      const Reduce& reduce = *nest.body.back().as<Reduce>();
      const std::optional<MemoryId> sums = call_int_dot(function_, *sum, reduce.origin, out);
      if (sums) *reader = redirected(*reader, reduce.memory, *sums);
      return sums.has_value();
    }
    return false;
  }

  /// Where each trip goes on along the summed axis from where the last one stopped, and only adds
  /// its sums to a tile, the whole loop is one deeper sum.
  bool take_loop_of_reductions(const Loop& loop, Block& out) {
    if (loop.body.size() < 2 || !loop.carries.empty()) return false;
    const Nest *const nest = loop.body.end()[-2].as<Nest>(), *const adder =
                                                                 loop.body.back().as<Nest>();
    std::optional<SumOfProducts> sum = nest && adder ? as_sum(*nest) : std::nullopt;
    const Load* const sums = sum ? load_of_sums(*nest, *adder) : nullptr;
    if (!sums || !only_adds(*adder, *sums)) return false;
    const std::int64_t step = sum->shape.padded()[sum->summed_axis];
    const Expr lane = graph_.lane(sum->summed_axis, step);
    const MemoryId total = adder->body.back().as<Store>()->memory;
    Loop checks = loop;
    checks.body.resize(loop.body.size() - 2, Poll{});
    if (!only_checks(checks.body, total)) return false;
    sum->depth = graph_.without_wrapping(Op::mul, trips_of(loop), graph_.constant(step));
    if (!sum->depth || !sum->depth->range.within({0, deepest}) || sum->depth->is(0)) return false;
    ir::Axes sizes = sum->shape.padded();
    sizes[sum->summed_axis] = std::max(step, static_cast<std::int64_t>(sum->depth->range.high));
    sum->shape = ir::Shape(sizes);

    const auto goes_on = [&](Expr position) {
      return analysis::is_function_of_sum(graph_, position, loop.index, step, lane);
    };
    Rewriter deepen(graph_, by_lane | by_trip);
    deepen.replace(loop.index, loop.begin);
    deepen.replace(lane, function_.lanes(sum->shape)[sum->summed_axis]);
    for (Expr& factor : sum->factors) {
      const Expr read = without_canonicalizing(factor);
      if (read->op != Op::read || access_of(read).memory == total ||
          (read->inputs[2]->varies & by_trip) != 0 ||
          !std::ranges::all_of(positions_in(access_of(read)), goes_on))
        return false;
      factor = deepen(factor);
    }

    Block call;
    if (!checks.body.empty()) call.emplace_back(std::move(checks));
    const auto all = call_int_dot(function_, *sum, nest->body.back().as<Reduce>()->origin, call);
    if (!all) return false;
    // With the total's first value next to the adding, the two fuse and the tile may go.
    const auto start = std::ranges::find_if(
        std::views::reverse(out), [](const Statement& each) { return !each.as<Charge>(); });
    const auto place =
        start != out.rend() && only_fills(*start, total) ? std::prev(start.base()) : out.end();
    out.insert(place, call.begin(), call.end());
    out.emplace_back(redirected(*adder, sums->memory, *all));
    return true;
  }

  /// An access's offset, and what its mask tests: of a comparison, the difference of its sides.
  std::vector<Expr> positions_in(const Access& access) {
    std::vector positions{access.offset};
    for (const Expr condition : conjuncts(access.mask)) {
      const bool compares = condition->op == Op::lt || condition->op == Op::le;
      const Expr gap = compares ? graph_.sub(condition->inputs[0], condition->inputs[1]) : nullptr;
      positions.push_back(gap && gap->range.within(Interval::up_to(deepest)) ? gap : condition);
    }
    return positions;
  }

  /// What hoist_checks has left in place writes nothing that outlives it, so it can all go first.
  static bool only_checks(const Block& block, MemoryId total) {
    bool reads_total = false;
    for_each<Load>(block,
                   [&](const Load& load) { reads_total = reads_total || load.memory == total; });
    return !reads_total && std::ranges::all_of(block, [](const Statement& each) {
      return each.as<If>() && each.as<If>()->is_rare;
    });
  }

  static bool only_fills(const Statement& statement, MemoryId tile) {
    const Nest* const nest = statement.as<Nest>();
    const Store* const store = nest && nest->body.size() == 1 ? nest->body[0].as<Store>() : nullptr;
    return store && store->memory == tile;
  }

  bool only_adds(const Nest& nest, const Load& sums) {
    const Store* const store = nest.body.size() == 3 ? nest.body[2].as<Store>() : nullptr;
    const Load* const before =
        store ? nest.body[nest.body[0].as<Load>() == &sums ? 1 : 0].as<Load>() : nullptr;
    return before && function_.memories[store->memory].is_tile() &&
           before->memory == store->memory && before->offset == store->offset &&
           before->mask->is(1) && store->value == graph_.add(before->result, sums.result);
  }

  /// Null if they may be too many for an int.
  Expr trips_of(const Loop& loop) {
    const Expr span = graph_.without_wrapping(Op::sub, loop.end, loop.begin);
    return span ? graph_.max(span, 0) : nullptr;
  }

  bool take_carry(Nest nest, Block& out) {
    const auto at = std::ranges::find_if(
        nest.body, [](const Statement& each) { return each.as<Loop>() || each.as<Store>(); });
    if (at == nest.body.end() || !at->as<Loop>() || nest.is_lockstep || nest.shape.padded()[0] != 1)
      return false;
    const Loop loop = *at->as<Loop>();
    const Expr trips = trips_of(loop);
    if (loop.carries.size() != 1 || !trips) return false;
    const Carry& carry = loop.carries[0];
    const Expr next = carry.next;
    if (next->op != Op::add || std::ranges::count(next->operands(), carry.variable) != 1)
      return false;
    auto factors = factors_of(next->inputs[next->inputs[0] == carry.variable ? 1 : 0], loop.body);
    if (!factors) return false;

    // The trips become the first axis.
    if (trips->range.high < 2 || trips->range.high > deepest) return false;
    const bool is_short = trips->constant() && trips->immediate <= limits::block_lanes;
    const ir::Shape shape{static_cast<std::int64_t>(trips->range.high), nest.shape.padded()[1],
                          nest.shape.padded()[2]};
    const Expr trip = function_.lanes(shape)[0];
    for (Expr& factor : *factors)
      factor = substitute(graph_, factor, loop.index, graph_.add(loop.begin, trip));

    const auto tile = call_int_dot(function_, {shape, 0, *factors, is_short ? nullptr : trips},
                                   next->origin, out);
    if (!tile) return false;
    const Load sums{{*tile, function_.position(nest.shape), graph_.truth(true)},
                    graph_.new_variable({}, function_.memories[*tile].range, by_lane),
                    graph_.constant(0)};
    *at = sums;
    Rewriter rewrite(graph_, by_lane);
    rewrite.replace(carry.result, graph_.add(carry.initial, sums.result));
    rewrite(nest.body);
    out.emplace_back(std::move(nest));
    return true;
  }

  Function& function_;
  Graph& graph_;
  std::vector<int> readers_;  // by memory
};

}  // namespace

void find_int_dots(Function& function) { Finder(function).run(function.body); }

}  // namespace sfjit::passes
