// Where a program is too small to fill vectors or cache lines, or is one chain of scalars, adds a
// loop that runs several programs at a time as the lanes of one nest. Those that are left over run
// as before.
//
// Safe because that loop runs only if every program of the row passes its guard, and none touches
// what another writes: a buffer that is stored to lies apart from the others, and each program
// keeps to a stretch of it that is shorter than the step to the next program's.
#include "analysis/affine.hpp"
#include "analysis/dependence.hpp"
#include "analysis/footprint.hpp"
#include "loops/reads.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

/// Programs of up to so many lanes and terms are joined, into nests of so many lanes.
constexpr std::int64_t few_lanes = 36, few_terms = 512, joined_lanes = 256;
/// A step of so many chains takes a vector less time than it takes scalars.
constexpr std::int64_t fewest_chains = 3;
constexpr int heaviest_program = 40;

class Joiner {
 public:
  explicit Joiner(Function& function)
      : function_(function), graph_(function.graph), program_(function.program(0)) {}

  void run() {
    if (!take_body() || function_.largest_grid[0] < least_) return;
    const Expr first = graph_.input(Op::row, 0, program_->range),
               stop = graph_.input(Op::row, 1, program_->range + Interval::of(1));
    Expr holds = graph_.truth(true);
    for (const Expr assumption : function_.assumptions) {
      if (!follows_program(assumption)) continue;
      if (!is_convex(assumption)) return;
      for (const Expr end : {first, graph_.sub(stop, 1)})
        holds = graph_.both(holds, substitute(graph_, assumption, program_, end));
    }
    holds = graph_.both(holds, are_independent());
    if (holds->is(0) || !holds->is_invariant() || follows_program(holds)) return;

    Loop groups{Loop::Kind::groups,
                graph_.new_index({0, limits::grid_axis - least_}),
                first,
                graph_.select(holds, graph_.sub(stop, least_ - 1), first),
                most_,
                {},
                {Poll{}}};
    const Expr count =
        graph_.bounded(graph_.min(graph_.sub(stop, groups.index), most_), {least_, most_});
    for (const Charge& charge : charges_)
      groups.body.emplace_back(Charge{charge.each, graph_.mul(charge.times, count)});
    groups.body.emplace_back(joined(groups.index, count));
    function_.body.emplace(function_.body.begin(), std::move(groups));
    function_.notes.insert({ir::no_value, Path::joined_programs});
  }

 private:
  bool follows_program(Expr value) const {
    return std::ranges::count(nodes_under({&value, 1}, by_launch), program_) > 0;
  }

  /// Moves the scalar statements that follow a nest of one lane into it, with no tile between them.
  void take_scalars(Block& block) {
    Nest* const nest = block.empty() ? nullptr : block[0].as<Nest>();
    if (!nest || nest->shape.lanes() != 1 || !std::all_of(block.begin() + 1, block.end(), is_flat))
      return;
    Block all = std::exchange(nest->body, {});
    all.insert(all.end(), block.begin() + 1, block.end());
    std::map<MemoryId, Expr> held;
    Rewriter forward(graph_, by_data);
    for (Statement& statement : all) {
      for_each_use(statement, [&](Expr& use) { use = forward(use); });
      const Access* const access = access_of(statement);
      const bool is_held = access && function_.memories[access->memory].is_tile() &&
                           access->offset->is(0) && access->mask->is(1);
      if (is_held && statement.as<Store>()) {
        held[access->memory] = statement.as<Store>()->value;
      } else if (is_held && statement.as<Load>() && held.contains(access->memory)) {
        forward.replace(statement.as<Load>()->result, held.at(access->memory));
      } else {
        nest->body.push_back(std::move(statement));
      }
    }
    block.erase(block.begin() + 1, block.end());
  }

  /// Takes a program that is one small nest, or one loop over scalars, and needs no scratch.
  bool take_body() {
    if (function_.version == Version::checked || function_.target.lanes == 1 ||
        weight_of(function_.body) > heaviest_program)
      return false;
    Block rest;
    for (const Statement& statement : function_.body) {
      const Charge* const charge = statement.as<Charge>();
      if (charge && !follows_program(charge->times) && charge->times->is_invariant()) {
        charges_.push_back(*charge);
      } else {
        rest.push_back(statement);
      }
    }
    take_scalars(rest);
    if (rest.size() != 1) return false;
    const Nest* const nest = rest[0].as<Nest>();
    const Loop* const chain = rest[0].as<Loop>();
    if (!nest &&
        (!chain || chain->carries.empty() ||
         follows_program(graph_.sub(chain->end, chain->begin)) || follows_program(chain->begin)))
      return false;
    // A carry in lanes holds ints.
    if (chain && std::ranges::any_of(chain->carries, &Node::is_bool, &Carry::variable))
      return false;
    nest_ = nest ? *nest : Nest{{}, rest};
    const Block& statements = nest ? nest->body : chain->body;
    const auto is_plain = [&](const Statement& each) {
      const auto is_in_scratch = [&](MemoryId id) {
        return function_.memories[id].is_in_scratch();
      };
      return (each.as<Load>() || each.as<Store>() || each.as<Count>() || each.as<Contraction>()) &&
             std::ranges::none_of(memories_of(each), is_in_scratch);
    };
    const std::int64_t lanes = nest_.shape.lanes();
    Wide terms = lanes;
    if (const Contraction* contraction = nest_.contraction()) {
      for (const auto& [index, count] : contraction->axes)
        terms = count->constant() ? std::min<Wide>(terms * count->immediate, INT32_MAX) : INT32_MAX;
    }
    most_ = nest ? static_cast<std::int64_t>(
                       std::bit_floor(static_cast<std::uint64_t>(joined_lanes / lanes + 1)))
                 : fewest_lanes;
    if (terms > few_terms && nest_.contraction()) most_ = sharing_a_line(*nest_.contraction());
    least_ = nest ? most_ : fewest_chains;
    return std::ranges::all_of(statements, is_plain) && nest_.shape.padded()[0] == 1 &&
           lanes <= few_lanes && most_ > 1 && (!nest || analysis::is_reorderable(function_, nest_));
  }

  /// How many programs of a long sum read the same cache lines, which each would fetch again.
  std::int64_t sharing_a_line(const Contraction& contraction) {
    constexpr std::int64_t line = 32, most = 8;
    std::int64_t programs = 1;
    for (const Expr read : reads_under(uses_of(contraction))) {
      const Expr step = step_of(access_of(read).offset);
      if (step && step->constant() > 0)
        programs = std::max(programs, std::min(line / step->immediate, most));
    }
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(programs)));
  }

  /// Whether a condition that holds for two programs holds for those between them.
  bool is_convex(Expr condition) {
    if (!follows_program(condition)) return true;
    const auto& [a, b, unused] = condition->inputs;
    if (condition->op == Op::bit_and) return is_convex(a) && is_convex(b);
    if (condition->op == Op::bit_or)
      return follows_program(a) != follows_program(b) && is_convex(a) && is_convex(b);
    if (condition->op != Op::lt && condition->op != Op::le) return false;
    return std::ranges::all_of(condition->operands(),
                               [&](Expr side) { return side->cannot_wrap() && step_of(side); });
  }

  /// By how much a value grows from program to program, or null if that varies.
  Expr step_of(Expr value) {
    const analysis::Affine form =
        analysis::decompose(graph_, value, [&](Expr node) { return follows_program(node); });
    if (form.terms.empty()) return graph_.constant(0);
    const Expr step = form.terms.size() == 1 ? form.coefficient_of(program_) : nullptr;
    return step && step->range.within(Interval::up_to(Wide{1} << 40)) ? step : nullptr;
  }

  Expr are_independent() {
    const std::vector<analysis::Reference> all = analysis::references(nest_);
    std::vector<const Loop*> around;
    if (const Loop* chain = nest_.body[0].as<Loop>()) around.push_back(chain);
    Expr holds = graph_.truth(true);
    for (const MemoryId buffer : function_.stored) {
      Expr step = nullptr, low = nullptr, high = nullptr;
      for (const auto& [access, writes, is_in_loop, is_contracted] : all) {
        if (access.memory != buffer) {
          if (function_.may_alias(access.memory, buffer))
            holds = graph_.both(holds, analysis::are_apart(function_, access.memory, buffer));
          continue;
        }
        const Expr own = (access.offset->varies & by_data) == 0 ? step_of(access.offset) : nullptr;
        if (!own || (step && own != step) || is_contracted) return graph_.truth(false);
        step = own;
        const Check first{{buffer, substitute(graph_, access.offset, program_, graph_.constant(0)),
                           graph_.truth(true)},
                          nest_.shape};
        const analysis::Footprint footprint =
            analysis::footprint(graph_, first, ~by_launch, around);
        holds = graph_.both(holds, footprint.is_valid);
        low = low ? graph_.min(low, footprint.offsets.low) : footprint.offsets.low;
        high = high ? graph_.max(high, footprint.offsets.high) : footprint.offsets.high;
      }
      if (!step) continue;
      const Expr span = graph_.without_wrapping(Op::sub, high, low);
      holds = graph_.both(holds,
                          span ? graph_.lt(span, graph_.make(Op::abs, step)) : graph_.truth(false));
    }
    return holds;
  }

  Nest joined(Expr first, Expr count) {
    ir::Axes sizes = nest_.shape.padded();
    const int axis = sizes[1] > 1 ? 0 : sizes[2] > 1 ? 1 : 2;
    sizes[axis] = most_;
    Nest nest{.shape = ir::Shape(sizes),
              .body = clone(function_, nest_.body, by_lane),
              .has_distinct_stores = true};
    if (!count->is(most_)) {
      nest.begin.fill(graph_.constant(0));
      std::ranges::copy(function_.sizes(sizes), nest.end.begin());
      nest.end[axis] = count;
    }
    Rewriter spread(graph_, by_launch);
    spread.replace(program_, graph_.add(first, graph_.lane(axis, most_)));
    spread(nest.body);
    return nest;
  }

  Function& function_;
  Graph& graph_;
  const Expr program_;
  std::vector<Charge> charges_;
  Nest nest_;
  std::int64_t least_ = 1, most_ = 1;  // of the programs in a group
};

}  // namespace

void join_programs(Function& function) { Joiner(function).run(); }

}  // namespace sfjit::passes
