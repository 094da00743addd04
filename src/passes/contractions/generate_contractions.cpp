// Replaces each nest that opens with a contraction by loops that are generated for its shape. One
// that is too deep for 32-bit lanes or for the scratch, or whose depth is not known, runs in
// stretches, whose results add up in a tile.
//
// Safe because the sum, least and greatest of ints do not depend on order, the nest stores nothing
// that its contraction reads, and its lanes may run in any order. Lanes that have no effect are
// left out or hold anything, so the masks that only they fail can go.
#include "analysis/affine.hpp"
#include "analysis/effects.hpp"
#include "analysis/live_box.hpp"
#include "analysis/sums.hpp"
#include "loops/reads.hpp"
#include "passes/contractions/generator.hpp"
#include "passes/contractions/interior.hpp"
#include "passes/dots/dots.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using namespace contractions;

/// A stretch of this depth often fits 32 bits, and its packed operand the first-level cache.
constexpr std::int64_t short_stretch = 256;

class Expander {
 public:
  Expander(Function& function, Nest nest)
      : function_(function),
        graph_(function.graph),
        shape_(nest.shape),
        contraction_(std::move(*nest.body.front().as<Contraction>())),
        in_outputs_(graph_, Rewriter::everywhere) {
    nest.body.erase(nest.body.begin());
    std::vector<Expr> uses = terms();
    for_each_use_within(nest.body, [&](Expr use) { uses.push_back(use); });
    for (const Expr node : nodes_under(uses, by_launch | by_trip)) {
      if (node->op == Op::program) repeats_.programs |= 1U << node->immediate;
      if (node->op == Op::index &&
          std::ranges::count(contraction_.axes, node, &Contraction::Axis::index) == 0)
        repeats_.trips = true;
    }
    const std::vector<Expr> conditions = analysis::conditions_of_effects(graph_, nest);
    box_ = analysis::live_box(graph_, conditions, shape_);
    epilogue_.body = std::move(nest.body);
    for (const Contraction::Sum& sum : contraction_.sums) epilogue_.results.push_back(sum.result);
    name_outputs(conditions);
    while (split_at_quotient() || join_summed_axes()) {
    }
    for (Contraction::Axis& axis : contraction_.axes) end_with_mask(axis);
  }

  void run(Block& out) {
    const Expr runs = box_.is_nonempty(graph_);
    if (runs->is(0)) return;
    Block block;
    function_.target.has(scalar_dots) ? expand_as_dots(block) : expand(block);
    append(out, runs->is(1) ? std::move(block) : Block{If{runs, std::move(block)}});
  }

 private:
  std::vector<Expr> terms() const {
    std::vector<Expr> all;
    std::ranges::transform(contraction_.sums, std::back_inserter(all), &Contraction::Sum::term);
    return all;
  }

  void rewrite_terms(Rewriter& rewrite) {
    for (Contraction::Sum& sum : contraction_.sums) sum.term = rewrite(sum.term);
  }

  /// Gives each lane an index, in the order in which the results are stored.
  void name_outputs(std::span<const Expr> conditions) {
    std::vector<int> axes;
    for (int axis = 0; axis < limits::rank; ++axis) {
      if (shape_.padded()[axis] > 1) axes.push_back(axis);
    }
    std::optional<View> stored;
    for_each<Store>(epilogue_.body, [&](const Store& store) {
      if (!stored && function_.memories[store.memory].is_writable())
        stored = analysis::as_view(graph_, store.memory, store.offset);
    });
    if (stored)
      std::ranges::sort(axes, {}, [&](int axis) {
        return std::pair(-stored->strides[axis]->range.magnitude(), axis);
      });

    for (const Expr condition : conditions) {
      if (std::ranges::count(box_.rest, condition) == 0)
        in_outputs_.replace(condition, graph_.truth(true));
    }
    for (const int axis : axes) {
      const Expr lane = epilogue_.lanes.emplace_back(function_.lanes(shape_)[axis]);
      outputs_.push_back({graph_.new_index(lane->range), static_cast<int>(shape_.padded()[axis]),
                          box_.begin[axis], box_.end[axis]});
      in_outputs_.replace(lane, outputs_.back().index);
    }
    rewrite_terms(in_outputs_);
  }

  Contraction::Axis new_axis(Expr count) {
    return {graph_.new_index({0, std::max<Wide>(count->range.high - 1, 0)}), count};
  }

  /// An index that is divided, as that of a patch's elements is, becomes a quotient and a
  /// remainder.
  bool split_at_quotient() {
    std::vector<Contraction::Axis>& axes = contraction_.axes;
    for (const Expr node : nodes_under(terms(), by_trip)) {
      const auto axis = std::ranges::find(axes, node->inputs[0], &Contraction::Axis::index);
      const std::int64_t divisor = analysis::constant_divisor(node),
                         extent = axis == axes.end() ? 0 : axis->count->constant().value_or(0);
      if (divisor < 2 || extent <= divisor || extent % divisor != 0) continue;
      const Contraction::Axis rows = new_axis(graph_.constant(extent / divisor)),
                              columns = new_axis(graph_.constant(divisor));
      Rewriter split(graph_, by_trip);
      split.replace(axis->index, graph_.add(graph_.mul(rows.index, divisor), columns.index));
      split.replace(graph_.make(Op::floordiv, axis->index, divisor), rows.index);
      split.replace(graph_.make(Op::mod, axis->index, divisor), columns.index);
      rewrite_terms(split);
      *axis = columns;
      axes.insert(axis, rows);
      return true;
    }
    return false;
  }

  /// Where one axis goes on from where another ends, as a window's columns do from its channels.
  bool join_summed_axes() {
    std::vector<Contraction::Axis>& axes = contraction_.axes;
    for (auto outer = axes.begin(); outer != axes.end(); ++outer) {
      for (auto inner = axes.begin(); inner != axes.end(); ++inner) {
        const Expr count = graph_.without_wrapping(Op::mul, outer->count, inner->count);
        if (outer == inner || !count || !inner->count->constant()) continue;
        const Space pair(graph_, {{outer->index}, {inner->index}}, 0);
        if (pair.ratio(pair.slopes_in(terms()), 0, 1) != inner->count->immediate) continue;
        const std::int64_t granule = granule_of(outer->index), each = inner->count->immediate;
        *inner = new_axis(count);
        granules_[inner->index] = std::gcd(granule * std::gcd(each, most_terms), most_terms);
        Rewriter join = pair.at(std::array{graph_.constant(0), inner->index});
        rewrite_terms(join);
        axes.erase(outer);
        return true;
      }
    }
    return false;
  }

  std::int64_t granule_of(Expr index) const {
    return granules_.contains(index) ? granules_.at(index) : 1;
  }

  /// Ends an axis where its terms vanish, as those past a ragged row's end do, if that leaves no
  /// other mask along it.
  void end_with_mask(Contraction::Axis& axis) {
    const Space space(graph_, {{axis.index}}, 0);
    std::set<Expr, ById> conditions;
    for (const Expr read : reads_under(terms())) {
      for (const Expr condition : conjuncts(read->inputs[1])) {
        if (space.axes_of(condition) != 0) conditions.insert(condition);
      }
    }
    Expr count = axis.count;
    Rewriter within(graph_, by_trip), beyond(graph_, by_trip);
    const auto is_other_index = [&](Expr node) {
      const auto is_node = [&](const auto& each) { return each.index == node; };
      return node != axis.index && (std::ranges::any_of(outputs_, is_node) ||
                                    std::ranges::any_of(contraction_.axes, is_node));
    };
    const Expr lane = graph_.lane(2, static_cast<std::int64_t>(axis.index->range.high) + 1);
    for (const Expr condition : conditions) {
      const auto limits =
          analysis::solve_for_lane(graph_, substitute(graph_, condition, axis.index, lane));
      if (!limits || !limits->begin->is(0) ||
          std::ranges::any_of(nodes_under({&condition, 1}, by_trip), is_other_index))
        return;
      const Expr end = graph_.min(axis.count, limits->end);
      if (count != axis.count && end != count) return;
      count = end;
      within.replace(condition, graph_.truth(true));
      beyond.replace(condition, graph_.truth(false));
    }
    const auto vanishes = [&](const Contraction::Sum& sum) {
      return beyond(sum.term)->is(sum.identity());
    };
    if (count == axis.count || !std::ranges::all_of(contraction_.sums, vanishes)) return;
    rewrite_terms(within);
    granules_.erase(axis.index);
    axis.count = count;
  }

  /// One stretch of the summed axes.
  struct Stretch {
    std::vector<Loop> loops;  // outermost first, and empty
    Expr has_terms;
    Block pinned;
    std::vector<Contraction::Sum> sums;
    std::unique_ptr<Problem> problem;
  };

  Stretch cut(std::int64_t depth) {
    Stretch stretch{.has_terms = graph_.truth(true), .sums = contraction_.sums};
    std::vector<Axis> summed;
    Rewriter shift(graph_, by_trip);
    const Expr zero = graph_.constant(0);
    Interval points = Interval::of(1);
    for (const auto& [index, count] : std::views::reverse(contraction_.axes)) {
      const bool has_room = std::ssize(summed) + std::ssize(outputs_) < most_axes;
      const std::int64_t length = has_room ? length_of(count, depth) : 1;
      depth /= length;
      Expr first = zero, own = count;
      if (count->range.high <= length && count->range.high > 0) {
        stretch.has_terms = graph_.both(stretch.has_terms, graph_.lt(zero, count));
        own = graph_.bounded(count, {1, length});
      } else {
        const Expr stretches =
            graph_.add(graph_.make(Op::floordiv, graph_.sub(count, 1), length), 1);
        const Loop& loop = *stretch.loops.insert(
            stretch.loops.begin(), {Loop::Kind::trips, new_axis(stretches).index, zero, stretches});
        first = graph_.mul(loop.index, length);
        own = count->constant() && count->immediate % length == 0
                  ? graph_.constant(length)
                  : graph_.bounded(graph_.min(graph_.sub(count, first), length), {1, length});
      }
      const Expr within = length == 1 ? zero : graph_.new_index({0, length - 1});
      if (length > 1)
        summed.insert(
            summed.begin(),
            {within, static_cast<int>(length), zero, own,
             static_cast<int>(count->range.high <= length ? granule_of(index)
                                                          : std::gcd(granule_of(index), length))});
      shift.replace(index, graph_.add(first, within));
      points = points * own->range;
    }
    if (summed.empty()) summed.push_back({graph_.new_index({0, 0}), 1, zero, graph_.constant(1)});
    summed.insert(summed.begin(), outputs_.begin(), outputs_.end());
    Space space(graph_, std::move(summed), static_cast<int>(outputs_.size()));

    for (Contraction::Sum& sum : stretch.sums) sum.term = shift(sum.term);
    space.pin_uniform_reads(function_, stretch.sums, stretch.pinned);
    for (Contraction::Sum& sum : stretch.sums) {
      const Interval range =
          sum.op == Op::add ? sum.term->range * points : sum.term->range.hull(sum.result->range);
      if (!stretch.loops.empty() || sum.op == Op::add)
        sum.result = graph_.new_variable({}, range, by_lane);
    }
    stretch.problem =
        std::make_unique<Problem>(function_, std::move(space), stretch.sums, repeats_);
    return stretch;
  }

  /// Of the stretches along an axis. One that divides the count leaves no short one.
  static std::int64_t length_of(Expr count, std::int64_t most) {
    if (count->range.high <= most) return std::max<std::int64_t>(count->range.high, 1);
    for (std::int64_t length = most; count->constant() && 2 * length > most; --length) {
      if (count->immediate % length == 0) return length;
    }
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most)));
  }

  /// Two factors that both change from program to program are measured a stretch at a time.
  static bool gains_from_short_stretches(const Problem& problem) {
    return problem.may_overflow() &&
           problem.space.points(problem.space.summed_axes()) > short_stretch &&
           std::ranges::none_of(problem.operands, &Operand::key) &&
           std::ranges::any_of(problem.operands, [&](const Operand& operand) {
             return is_worth_measuring(problem, operand);
           });
  }

  static bool fits_scratch(const Problem& problem) {
    return std::ranges::all_of(problem.operands, [](const Operand& operand) {
      return operand.in_place || operand.staging.size() <= most_staged;
    });
  }

  /// With a second version for the programs that meet no edge, if that is much the faster.
  void write(const Stretch& stretch, const Epilogue& epilogue, Block& out) {
    const Problem& problem = *stretch.problem;
    const Schedule schedule = choose_schedule(function_, problem);
    auto [is_inside, sums] = interior_of(graph_, problem.space, stretch.sums);
    const bool differs = !std::ranges::equal(sums, stretch.sums, {}, &Contraction::Sum::term,
                                             &Contraction::Sum::term) ||
                         !problem.space.is_fixed(problem.space.output_axes());
    if (differs && function_.version == Version::speculative &&
        !box_.is_whole(graph_, shape_)->is(0)) {
      If choice{is_inside};
      problem.space.pin_uniform_reads(function_, sums, choice.then);
      const Problem inner(function_, problem.space.whole(), sums, repeats_);
      const Schedule faster = choose_schedule(function_, inner);
      constexpr double worth_a_version = 0.85;
      if (faster.cost < worth_a_version * schedule.cost && fits_scratch(inner)) {
        generate(function_, inner, faster, epilogue, choice.then);
        if (is_inside->is(1)) return append(out, std::move(choice.then));
        generate(function_, problem, schedule, epilogue, choice.otherwise);
        return void(out.emplace_back(std::move(choice)));
      }
    }
    generate(function_, problem, schedule, epilogue, out);
  }

  void expand(Block& out) {
    // Each term may turn out to be four products.
    std::int64_t products = 0;
    for (const Expr term : terms())
      products += 4 * std::ssize(analysis::terms_of(term, [](Expr) { return true; }));
    std::int64_t depth = std::max<std::int64_t>(most_terms / products, 1);
    Stretch stretch = cut(depth);
    if (gains_from_short_stretches(*stretch.problem)) stretch = cut(depth = short_stretch);
    while (!fits_scratch(*stretch.problem)) stretch = cut(depth /= 2);

    Block body = std::move(stretch.pinned);
    if (stretch.loops.empty()) {
      write(stretch, epilogue_, body);
      if (stretch.has_terms->is(1)) return append(out, std::move(body));
      If choice{stretch.has_terms, std::move(body)};
      finish([&](std::size_t at) { return graph_.constant(contraction_.sums[at].identity()); },
             choice.otherwise);
      return void(out.emplace_back(std::move(choice)));
    }

    const Expr position = function_.position(shape_);
    Epilogue adding{{}, epilogue_.lanes, {}};
    Block starts;
    std::vector<Expr> totals;
    for (std::size_t at = 0; at < stretch.sums.size(); ++at) {
      const Contraction::Sum& sum = contraction_.sums[at];
      const Interval range = sum.result->range.hull(Interval::of(sum.identity()));
      const MemoryId total = function_.new_tile(shape_.lanes(), range);
      const Load before{{total, position, graph_.truth(true)},
                        graph_.new_variable({}, range, by_lane),
                        graph_.constant(0)};
      starts.emplace_back(function_.store(total, position, graph_.constant(sum.identity())));
      adding.results.push_back(stretch.sums[at].result);
      adding.body.emplace_back(before);
      adding.body.emplace_back(function_.store(
          total, position, graph_.make(sum.op, before.result, adding.results.back())));
      totals.push_back(make_read(function_, total, position));
    }
    append_nest(function_, shape_, std::move(starts), out);
    write(stretch, adding, body);
    if (!stretch.has_terms->is(1)) body = {If{stretch.has_terms, std::move(body)}};
    for (Loop& loop : std::views::reverse(stretch.loops)) {
      loop.body = std::move(body);
      body = {std::move(loop)};
    }
    append(out, std::move(body));
    finish([&](std::size_t at) { return totals[at]; }, out);
  }

  /// A sum that is kept in 64 bits needs no stretches.
  void expand_as_dots(Block& out) {
    dots::Task task{outputs_, static_cast<int>(outputs_.size()), contraction_.sums, epilogue_.body,
                    repeats_.programs != 0 || repeats_.trips};
    in_outputs_(task.epilogue);
    Expr has_terms = graph_.truth(true);
    for (const auto& [index, count] : contraction_.axes) {
      has_terms = graph_.both(has_terms, graph_.lt(graph_.constant(0), count));
      const Wide most = std::max<Wide>(count->range.high, 1);
      task.axes.push_back({index, static_cast<int>(std::min<Wide>(most, dots::longest_axis)),
                           graph_.constant(0), graph_.bounded(count, {1, most})});
    }
    If choice{has_terms};
    if (!has_terms->is(0)) dots::generate(function_, std::move(task), choice.then);
    if (has_terms->is(1)) return append(out, std::move(choice.then));
    finish([&](std::size_t at) { return graph_.constant(contraction_.sums[at].identity()); },
           choice.otherwise);
    out.emplace_back(std::move(choice));
  }

  /// Writes the epilogue as a nest of its own.
  void finish(const std::function<Expr(std::size_t sum)>& result, Block& out) {
    Rewriter with_results(graph_, by_lane);
    for (std::size_t at = 0; at < epilogue_.results.size(); ++at)
      with_results.replace(epilogue_.results[at], result(at));
    Block body = clone(function_, epilogue_.body);
    with_results(body);
    append_nest(function_, shape_, std::move(body), out);
  }

  Function& function_;
  Graph& graph_;
  const ir::Shape shape_;
  Contraction contraction_;
  Rewriter in_outputs_;  // from the lanes to the indices of the live outputs
  analysis::LiveBox box_;
  std::vector<Axis> outputs_;
  Epilogue epilogue_;
  Repeats repeats_;
  std::unordered_map<Expr, std::int64_t> granules_;  // by index: what its count is a multiple of
};

}  // namespace

void generate_contractions(Function& function) {
  expand_each<Nest>(function.body, [&](Nest nest, Block& out) {
    if (!nest.contraction()) return void(out.emplace_back(std::move(nest)));
    Expander(function, std::move(nest)).run(out);
  });
}

}  // namespace sfjit::passes
