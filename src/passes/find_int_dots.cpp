// Hands sums of products of codes to a helper: a reduction over an axis, the same summed over the
// trips of a loop too, or a carry that gains one product on each trip. The nest that reads the sums
// gets a second version, for when they fit 32 bits.
//
// Safe because a sum of ints does not depend on order, and the helpers are exact. The factors are
// read earlier than they were only where no store that may alias lies between.
#include "analysis/affine.hpp"
#include "passes/int_dot.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

class Finder {
 public:
  explicit Finder(Function& function)
      : function_(function), graph_(function.graph), readers_(count_reads(function)) {}

  void run(Block& block) {
    Block out;
    for (auto at = block.begin(); at != block.end(); ++at) {
      Nest* const nest = at->as<Nest>();
      Nest* const next = at + 1 != block.end() ? at[1].as<Nest>() : nullptr;
      if (Loop* loop = at->as<Loop>()) {
        if (take_loop_of_reductions(*loop, out)) continue;
        run(loop->body);
      }
      if (nest && next && take_reduction(*nest, *next, out)) {
        ++at;
      } else if (!nest || !take_carry(*nest, out)) {
        out.push_back(std::move(*at));
      }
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
    return SumOfProducts{nest.shape, std::countr_zero(summed), *factors};
  }

  /// Null unless it is the only one anywhere.
  const Load* load_of_sums(const Nest& reducing, const Nest& reader) const {
    const MemoryId tile = reducing.body.back().as<Reduce>()->memory;
    const Load* found = nullptr;
    for_each<Load>(reader.body,
                   [&](const Load& load) { found = load.memory == tile ? &load : found; });
    return readers_[tile] == 1 && found && found->mask->is(1) ? found : nullptr;
  }

  bool take(const SumOfProducts& sum, ir::ValueId origin, const Nest& reader, MemoryId tile,
            Block& out) {
    const std::optional<Sums> sums = call_int_dot(function_, sum, origin, out);
    if (!sums) return false;
    const auto reading = [&](MemoryId instead) {
      return clone(function_, {reader},
                   [&](Load& load) { load.memory = load.memory == tile ? instead : load.memory; });
    };
    if (sums->are_narrow->is(1)) {
      append(out, reading(sums->narrow));
    } else {
      out.emplace_back(If{sums->are_narrow, reading(sums->narrow), reading(sums->wide)});
    }
    return true;
  }

  bool take_reduction(const Nest& nest, const Nest& reader, Block& out) {
    const std::optional<SumOfProducts> sum = as_sum(nest);
    const Load* const load = sum ? load_of_sums(nest, reader) : nullptr;
    return load && take(*sum, nest.body.back().as<Reduce>()->origin, reader, load->memory, out);
  }

  /// Where each trip goes on along the summed axis from where the last one stopped, and only adds
  /// its sums to a tile, the whole loop is one deeper sum.
  bool take_loop_of_reductions(const Loop& loop, Block& out) {
    if (loop.body.size() != 2 || !loop.carries.empty()) return false;
    const Nest *const nest = loop.body[0].as<Nest>(), *const adder = loop.body[1].as<Nest>();
    std::optional<SumOfProducts> sum = nest && adder ? as_sum(*nest) : std::nullopt;
    const Load* const sums = sum ? load_of_sums(*nest, *adder) : nullptr;
    if (!sums || !only_adds(*adder, *sums)) return false;
    const std::int64_t step = sum->shape.padded()[sum->summed_axis];
    const Expr lane = graph_.lane(sum->summed_axis, step), trips = trips_of(loop);
    const MemoryId total = adder->body.back().as<Store>()->memory;
    for (Expr& factor : sum->factors) {
      const Expr read = without_canonicalizing(factor);
      if (read->op != Op::read || access_of(read).memory == total ||
          (read->inputs[1]->varies & by_trip) != 0 ||
          !analysis::depend_on_sum({&read->inputs[0], 1}, loop.index, step, lane))
        return false;
      factor = substitute(graph_, factor, loop.index, loop.begin);
    }
    sum->depth = graph_.mul(trips, step);
    return sum->depth->cannot_wrap() &&
           take(*sum, nest->body.back().as<Reduce>()->origin, *adder, sums->memory, out);
  }

  bool only_adds(const Nest& nest, const Load& sums) {
    const Store* const store = nest.body.size() == 3 ? nest.body[2].as<Store>() : nullptr;
    const Load* const before =
        store ? nest.body[nest.body[0].as<Load>() == &sums ? 1 : 0].as<Load>() : nullptr;
    return before && function_.memories[store->memory].is_tile() &&
           before->memory == store->memory && before->offset == store->offset &&
           before->mask->is(1) && store->value == graph_.add(before->result, sums.result);
  }

  Expr trips_of(const Loop& loop) { return graph_.max(graph_.sub(loop.end, loop.begin), 0); }

  bool take_carry(Nest nest, Block& out) {
    const auto at = std::ranges::find_if(
        nest.body, [](const Statement& each) { return each.as<Loop>() || each.as<Store>(); });
    if (at == nest.body.end() || !at->as<Loop>() || nest.is_lockstep || nest.shape.padded()[0] != 1)
      return false;
    const Loop loop = *at->as<Loop>();
    if (loop.carries.size() != 1 || !graph_.sub(loop.end, loop.begin)->cannot_wrap()) return false;
    const Carry& carry = loop.carries[0];
    const Expr next = carry.next;
    if (next->op != Op::add || std::ranges::count(next->operands(), carry.variable) != 1)
      return false;
    auto factors = factors_of(next->inputs[next->inputs[0] == carry.variable ? 1 : 0], loop.body);
    if (!factors) return false;

    // The trips become the first axis.
    const Expr trips = trips_of(loop);
    const bool is_short =
        trips->constant() && trips->immediate > 1 && trips->immediate <= limits::block_lanes;
    const ir::Shape shape{is_short ? trips->immediate : 2, nest.shape.padded()[1],
                          nest.shape.padded()[2]};
    const Expr trip = graph_.lane(
        0, is_short ? shape[0] : static_cast<std::int64_t>(std::max<Wide>(trips->range.high, 2)));
    for (Expr& factor : *factors)
      factor = substitute(graph_, factor, loop.index, graph_.add(loop.begin, trip));

    // The placeholder stands for whichever tile the sums end up in.
    constexpr MemoryId placeholder = -1;
    const Load sums{{placeholder, function_.position(nest.shape), graph_.truth(true)},
                    graph_.new_variable({}, {}, by_lane),
                    graph_.constant(0)};
    *at = sums;
    Rewriter rewrite(graph_, by_lane);
    rewrite.replace(carry.result, graph_.add(carry.initial, sums.result));
    rewrite(nest.body);
    return take({shape, 0, *factors, is_short ? nullptr : trips}, next->origin, nest, placeholder,
                out);
  }

  Function& function_;
  Graph& graph_;
  std::vector<int> readers_;  // by memory
};

}  // namespace

void find_int_dots(Function& function) { Finder(function).run(function.body); }

}  // namespace sfjit::passes
