#include "passes/dots/planner.hpp"

#include <cmath>

#include "loops/reads.hpp"
#include "passes/dots/once.hpp"

namespace sfjit::passes::dots {
namespace {

using namespace loops;
using namespace contractions;

using Sizes = std::array<int, limits::rank>;

constexpr int most_unrolled = 36;
constexpr double largest_copy = 8 << 10;  // in bytes
/// A plan that takes this much more scratch has to take half the instructions.
constexpr double dear_scratch = 64 << 10;
// In instructions.
constexpr double each_copy = 24, each_measure = 30;
/// How often a contraction that repeats is taken to run.
constexpr double likely_runs = 12;

/// About half as many, in equal parts if that can be.
int smaller_chunk(int chunk, int extent) {
  for (int size = chunk / 2; 3 * size > chunk; --size) {
    if (extent % size == 0) return size;
  }
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(chunk / 2)));
}

bool fits_32_bits(const Contraction::Sum& sum) {
  return element_for(sum.result->range) <= Element::i32;
}

}  // namespace

Planner::Planner(Function& function, const Space& space, const Task& task)
    : function_(function),
      graph_(function.graph),
      space_(space),
      task_(task),
      estimate_(function, space, task) {}

Plan Planner::best() {
  Plan plan = plain_plan(graph_, task_);
  plan.most_unrolled = most_unrolled;
  std::optional<Plan> best;
  try_all(plan, {}, best);
  if (function_.target.has(predicates)) {
    if (std::ranges::all_of(task_.sums, fits_32_bits)) try_lanes(/*is_bounded=*/false, best);
    plan.method = Method::reduction;
    for (int axis = space_.outputs(); axis < space_.rank(); ++axis) {
      plan.run = {axis};
      try_all(plan, axis, best);
    }
  }
  if (std::ranges::all_of(task_.sums,
                          [&](const auto& sum) { return has_narrow_products(graph_, sum); })) {
    plan.method = Method::dots;
    plan.terms = terms_of(graph_, task_, /*is_narrowed=*/true);
    for (const std::vector<int>& run : runs()) {
      plan.run = run;
      try_all(plan, run.back(), best);
    }
  }
  return best.value_or(plain_plan(graph_, task_));
}

std::optional<Plan> Planner::in_narrow_lanes() {
  if (!function_.target.has(predicates) || std::ranges::all_of(task_.sums, fits_32_bits))
    return std::nullopt;
  double measuring = 0;
  for (const Term& term : terms_of(graph_, task_, /*is_narrowed=*/false)) {
    if (fits_32_bits(task_.sums[term.sum])) continue;
    const Expr weight = weight_in(term);
    if (!weight) return std::nullopt;
    measuring += (each_measure + points_of(space_, space_.axes_of(weight))) *
                 (lasting(weight)->is(0) ? 1 : 1 / likely_runs);
  }
  std::optional<Plan> best;
  try_lanes(/*is_bounded=*/true, best);
  if (best) best->cost += measuring;
  return best;
}

Expr Planner::lasting(Expr value) const {
  return task_.repeats ? is_lasting(function_, space_, value) : graph_.truth(false);
}

Expr Planner::weight_in(const Term& term) const {
  if (!term.b || element_for(term.a->range.hull(term.b->range)) != Element::i16 ||
      space_.summed_axes() == 0 || points_of(space_, space_.summed_axes()) >= longest_axis)
    return nullptr;
  const Expr weight = std::ranges::min(
      {term.a, term.b}, {}, [&](Expr each) { return points_of(space_, space_.axes_of(each)); });
  return std::popcount(space_.axes_of(weight)) <= limits::rank ? weight : nullptr;
}

Expr Planner::fits_narrow_lanes(Block& out) {
  Expr most = graph_.constant(0);
  for (const Term& term : terms_of(graph_, task_, /*is_narrowed=*/false)) {
    if (fits_32_bits(task_.sums[term.sum])) continue;
    const Expr weight = weight_in(term), other = weight == term.a ? term.b : term.a;
    Block work;
    const Expr zero = graph_.constant(0),
               found = Staging(function_, space_, weight).peak(/*is_filled=*/false, work);
    const MemoryId kept = function_.new_tile(1, found->range);
    work.emplace_back(function_.store(kept, zero, found));
    append_once(function_, lasting(weight), kept, std::move(work), out);
    const Expr peak = pin_reads(function_, make_read(function_, kept, zero), out);
    most = graph_.add(most, graph_.mul(peak, static_cast<std::int64_t>(other->range.magnitude())));
  }
  return graph_.le(most, graph_.constant(static_cast<std::int64_t>(
                             narrow_sum.high / space_.points(space_.summed_axes()))));
}

void Planner::try_lanes(bool is_bounded, std::optional<Plan>& best) {
  Plan plan = plain_plan(graph_, task_);
  plan.method = Method::lanes;
  plan.most_unrolled = most_unrolled;
  plan.is_bounded = is_bounded;
  for (int axis = 0; axis < space_.outputs(); ++axis) try_all(plan, axis, best);
}

/// Each summed axis, each two in either order, and all of them.
std::vector<std::vector<int>> Planner::runs() const {
  std::vector<int> all;
  for (int axis = space_.outputs(); axis < space_.rank(); ++axis) {
    if (space_[axis].extent > 1) all.push_back(axis);
  }
  std::vector<std::vector<int>> runs;
  for (const int inner : all) {
    runs.push_back({inner});
    for (const int outer : all) {
      if (outer != inner) runs.push_back({outer, inner});
    }
  }
  if (all.size() > 2) runs.push_back(all);
  std::erase_if(runs, [&](std::span<const int> run) {
    return !space_.is_fixed(set_of(run.subspan(1))) ||
           (run.size() > 1 && points_of(space_, set_of(run)) >= longest_axis);
  });
  return runs;
}

std::vector<Sizes> Planner::chunks(bool is_cut) const {
  std::vector<Sizes> all{{1, 1, 1}};
  for (int axis = 0; axis < space_.outputs(); ++axis) {
    const int extent = space_[axis].extent;
    for (Sizes sizes : std::exchange(all, {})) {
      for (sizes[axis] = extent; sizes[axis] > 0;
           sizes[axis] = is_cut ? smaller_chunk(sizes[axis], extent) : 0)
        all.push_back(sizes);
    }
  }
  return all;
}

std::vector<Sizes> Planner::blocks(const Plan& plan) const {
  std::vector<Sizes> all{{1, 1, 1}};
  if (plan.method != Method::scalars && plan.method != Method::dots) return all;
  for (int axis = 0; axis < space_.outputs(); ++axis) {
    for (int size = 2; size <= std::min(4, plan.chunk[axis]); ++size) {
      Sizes block{1, 1, 1};
      block[axis] = size;
      all.push_back(block);
      // Only one axis may be left with a rest, since each rest is code of its own.
      for (int other = 0; other < space_.outputs() && size == 2; ++other) {
        if (other != axis && space_[other].is_fixed() && plan.chunk[other] % 2 == 0 &&
            space_[other].extent % plan.chunk[other] == 0)
          all.emplace_back(block)[other] = 2;
      }
    }
  }
  return all;
}

bool Planner::is_copyable(Expr value) const {
  const AxisSet axes = space_.axes_of(value);
  return axes != 0 && points_of(space_, axes & space_.summed_axes()) < longest_axis;
}

const KnownOperand* Planner::known(Expr value) {
  const auto [entry, is_new] = known_.try_emplace(value);
  if (is_new && is_copyable(value)) entry->second = KnownOperand::of(function_, space_, value);
  return entry->second ? &*entry->second : nullptr;
}

Planner::Operand Planner::options_for(Expr value, const Plan& plan, std::optional<int> along) {
  Operand operand{value, space_.axes_of(value), !lasting(value)->is(0), {}};
  const bool takes_dots = plan.method == Method::dots && (operand.axes & set_of(plan.run)) != 0;
  const bool may_share =
      takes_dots || (plan.method == Method::scalars && task_.sums[0].op == Op::add);
  const auto adjacent = [&](Expr each) {
    return may_share ? adjacent_axes(function_, space_, each) : 0;
  };
  const auto serves = [&](Expr each) {
    return !takes_dots || serves_dots(function_, space_, each, plan.run);
  };
  if (serves(value))
    operand.options.push_back(
        {Supply::in_place, cost_of_use(function_, space_, value, along), adjacent(value)});
  if (!is_copyable(value)) return operand;
  if (takes_dots && (set_of(plan.run) & ~operand.axes) == 0 && known(value))
    operand.options.push_back({Supply::table, 1});

  for (const Supply supply : {Supply::staged, Supply::packed}) {
    if (supply == Supply::packed && !takes_dots) break;
    const Staging copy(
        function_, space_, value,
        {takes_dots ? std::span(plan.run) : std::span<const int>(), supply == Supply::packed});
    if (!serves(copy.read())) continue;
    // A copy's masks mostly fall to its edges, and short rows waste its lanes or its loops.
    constexpr double storing = 3, mostly = 0.8;
    const int lanes = divides(space_, value) ? 1
                      : copy.is_contiguous() ? function_.target.dot_lanes()
                                             : function_.target.lanes;
    const double row = std::min<double>(static_cast<double>(copy.row()), lanes);
    const double each = mostly * (cost_of_use(function_, space_, value) + storing) +
                        each_trip / static_cast<double>(copy.row());
    operand.options.push_back({supply, cost_of_use(function_, space_, copy.read(), along),
                               adjacent(copy.read()), copy, each / std::sqrt(row * lanes)});
  }
  return operand;
}

void Planner::try_all(Plan plan, std::optional<int> along, std::optional<Plan>& best) {
  std::vector<Operand> operands;
  for (const Term& term : plan.terms) {
    for (const Expr factor : {term.a, term.b}) {
      if (factor && std::ranges::count(operands, factor, &Operand::value) == 0)
        operands.push_back(options_for(factor, plan, along));
    }
  }
  const auto is_copied = [](const Option& option) { return option.copy.has_value(); };
  const bool may_copy = std::ranges::any_of(
      operands, [&](const Operand& each) { return std::ranges::any_of(each.options, is_copied); });
  const bool may_hand_over = estimate_.handed_over() > 0 && plan.method != Method::lanes;
  for (const Sizes& chunk : chunks(may_copy || may_hand_over)) {
    plan.chunk = chunk;
    if (plan.method == Method::lanes && chunk[*along] == 1) continue;
    for (const Sizes& block : blocks(plan)) {
      plan.block = block;
      plan.hands_over = may_hand_over && estimate_.gains_by_handover(plan);
      for (const int spacing : {1, function_.target.dot_lanes()}) {
        plan.spacing = spacing;
        if (spacing > 1 && !may_space(plan)) continue;
        if (complete(plan, operands, along) && (!best || plan.cost < best->cost)) best = plan;
      }
    }
  }
}

/// A block along one axis, in which its groups leave no rest.
bool Planner::may_space(const Plan& plan) const {
  const auto axis = static_cast<int>(std::ranges::max_element(plan.block) - plan.block.begin()),
             size = plan.block[axis];
  return plan.method == Method::dots && size > 1 && size == plan.block_size() &&
         space_[axis].is_fixed() && space_[axis].extent % plan.chunk[axis] == 0 &&
         plan.chunk[axis] % (size * plan.spacing) == 0;
}

bool Planner::complete(Plan& plan, std::span<const Operand> operands, std::optional<int> along) {
  const double blocks = estimate_.blocks_of(plan, along), steps = estimate_.steps_of(plan);
  Point extents{};
  for (int axis = 0; axis < space_.rank(); ++axis)
    extents[axis] = axis < space_.outputs() ? plan.chunk[axis] : space_[axis].extent;

  plan.operands.clear();
  plan.cost = blocks * estimate_.overhead_of(plan, std::ssize(operands));
  double scratch = plan.hands_over ? 4.0 * static_cast<double>(estimate_.handed_over()) *
                                         plan.chunk[0] * plan.chunk[1] * plan.chunk[2]
                                   : 0;
  if (scratch > largest_copy) return false;
  for (const auto& [value, axes, is_lasting, options] : operands) {
    // A copy is made within the loop over the last of its axes that is cut into chunks.
    double uses = blocks * steps, copies = is_lasting ? 1 / likely_runs : 1, chunks = 1;
    for (int axis = 0; axis < space_.outputs(); ++axis) {
      chunks *= cdiv(space_[axis].extent, plan.chunk[axis]);
      if (!contains(axes, axis)) continue;
      uses *= plan.block[axis];
      if (plan.chunk[axis] < space_[axis].extent) copies = chunks;
    }
    const auto elements = [&](const Option& option) {
      return option.copy ? static_cast<double>(option.copy->size_for(extents)) : 0;
    };
    const auto bytes = [&](const Option& option) {
      return elements(option) * bits(element_for(value->range)) / 8;
    };
    const auto cost = [&](const Option& option) {
      if (bytes(option) > largest_copy) return HUGE_VAL;
      double each_use = option.each_use;
      for (int axis = 0; axis < space_.outputs(); ++axis)
        each_use *= contains(option.adjacent, axis) ? estimate_.share_of_loads(plan, axis) : 1;
      return uses * each_use +
             (option.copy ? copies * (each_copy + elements(option) * option.each_element) : 0);
    };
    const auto chosen = std::ranges::min_element(options, {}, cost);
    if (chosen == options.end() || bytes(*chosen) > largest_copy) return false;
    plan.operands.push_back(
        {value, chosen->supply, chosen->supply == Supply::table ? known(value) : nullptr});
    plan.cost += cost(*chosen);
    scratch += bytes(*chosen);
  }
  double chunks = 1;
  for (int axis = 0; axis < space_.outputs(); ++axis) {
    chunks *= cdiv(space_[axis].extent, plan.chunk[axis]);
    // A last chunk that is short leaves every loop along its axis with a count that is not known.
    if (space_[axis].extent % plan.chunk[axis] != 0) plan.cost *= 1 + 1.0 / plan.chunk[axis];
  }
  plan.cost = (plan.cost + chunks * each_copy) * (1 + scratch / dear_scratch);
  return true;
}

}  // namespace sfjit::passes::dots
