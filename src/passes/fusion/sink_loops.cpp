// Moves a loop whose body is one nest into that nest, so that the tiles it carries become
// registers.
//
// Safe in two cases. If the body stores nothing but its carries, and each lane reads only its own
// element of those, then lanes are independent and may take their trips one after another. If the
// nest is a single vector, nothing is reordered at all. The scalar loads before the nest are
// repeated for each vector, and read the same, since in the first case nothing is stored.
#include "analysis/affine.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

class Sinker {
 public:
  Sinker(Function& function, Loop& loop)
      : function_(function),
        graph_(function.graph),
        loop_(loop),
        nest_(loop.body.empty() ? nullptr : loop.body.back().as<Nest>()) {}

  bool can_sink() {
    const auto is_load = [](const Statement& statement) { return statement.as<Load>(); };
    if (!nest_ || nest_->contraction() || !loop_.carries.empty() ||
        !std::all_of(loop_.body.begin(), loop_.body.end() - 1, is_load))
      return false;
    for_each<Store>(nest_->body, [&](const Store& store) {
      if (function_.memories[store.memory].is_tile()) carried_.insert(store.memory);
      stores_ = stores_ || !carried_.contains(store.memory);
    });
    const bool is_one_vector = function_.target.has(shuffles) &&
                               nest_->shape.lanes() <= function_.target.lanes &&
                               std::ranges::max(nest_->shape.padded()) == nest_->shape.lanes();
    return keeps_to_own_lanes() && (is_one_vector || (!stores_ && stays_in_cache()));
  }

  Nest sink() {
    Nest nest = std::move(*nest_);
    loop_.body.pop_back();
    const Expr position = function_.position(nest.shape);
    Block before, after;
    std::map<MemoryId, Expr> held;
    for (const MemoryId tile : carried_) {
      const Memory& memory = function_.memories[tile];
      const auto variable = [&] { return graph_.new_variable({}, memory.range, by_lane); };
      const Carry carry{variable(), variable(), nullptr, variable(), memory.holds_codes};
      before.emplace_back(
          Load{{tile, position, graph_.truth(true)}, carry.initial, graph_.constant(0)});
      after.emplace_back(function_.store(tile, position, carry.result));
      held[tile] = carry.variable;
      loop_.carries.push_back(carry);
    }

    Rewriter rewrite(graph_, by_lane);
    for (Statement& statement : nest.body) {
      Block one{std::move(statement)};
      rewrite(one);
      const Access* const access = access_of(one[0]);
      if (!access || !carried_.contains(access->memory)) {
        append(loop_.body, std::move(one));
      } else if (const Store* store = one[0].as<Store>()) {
        held[store->memory] = store->value;
      } else {
        rewrite.replace(one[0].as<Load>()->result, held[access->memory]);
      }
    }
    auto carry = loop_.carries.begin();
    for (const auto& [tile, next] : held) (carry++)->next = next;

    function_.note(loop_.origin, Path::sunk_loop);
    nest.body = std::move(before);
    nest.body.emplace_back(std::move(loop_));
    append(nest.body, std::move(after));
    nest.is_lockstep = nest.is_lockstep || stores_;
    return nest;
  }

 private:
  bool keeps_to_own_lanes() const {
    const Expr position = function_.position(nest_->shape);
    const auto is_own = [&](const Statement& statement) {
      const Access* const access = access_of(statement);
      return access && access->offset == position && access->mask->is(1);
    };
    std::ptrdiff_t others = -std::ranges::count_if(nest_->body, [&](const Statement& statement) {
      return is_own(statement) && carried_.contains(access_of(statement)->memory);
    });
    for_each_statement(loop_.body, [&](const Statement& statement) {
      const Access* const access = access_of(statement);
      if (statement.as<Reduce>()) others = INT32_MAX;
      if (access && carried_.contains(access->memory)) ++others;
    });
    return others == 0;
  }

  /// Each vector goes through all the trips, so what they read must still be near for the next.
  bool stays_in_cache() const {
    constexpr Wide few_trips = 64;
    constexpr Interval short_step = Interval::up_to(32);
    bool slides = true;
    for_each<Load>(nest_->body, [&](const Load& load) {
      for (const auto& term : analysis::decompose(graph_, load.offset, by_trip).terms)
        slides = slides && term.coefficient->range.within(short_step);
    });
    return slides || loop_.index->range.width() < few_trips || !function_.target.has(out_of_order);
  }

  Function& function_;
  Graph& graph_;
  Loop& loop_;
  Nest* nest_;
  std::set<MemoryId> carried_;
  bool stores_ = false;  // anything else
};

}  // namespace

void sink_loops(Function& function) {
  for_each_outer_block(function.body, [&](Block& block) {
    for (Statement& statement : block) {
      Loop* const loop = statement.as<Loop>();
      if (!loop) continue;
      if (Sinker sinker(function, *loop); sinker.can_sink()) statement = sinker.sink();
    }
  });
}

}  // namespace sfjit::passes
