// A candidate is a layout of the smallest block that fills its vectors, a number of copies of that
// along two axes, and a supply for each operand. Only the first needs its shuffles worked out.
#include "passes/contractions/schedule.hpp"

namespace sfjit::passes::contractions {
namespace {

using namespace loops;

/// In vectors. A larger unit leaves no registers for sharing operands.
constexpr int largest_unit = 6;
/// In elements. Beyond the first, an operand streams from the second-level cache.
constexpr double near_cache = 12 << 10, most_packed = 256 << 10;
constexpr double little_reuse = 4;
/// How much larger packing may make an operand that the code carries.
constexpr double most_padding = 2;
/// What entering a block or a loop costs, in scalar instructions.
constexpr double block_overhead = 12, step_overhead = 2;

/// Sizes the block so that it fills whole vectors, or nearly. False if that takes too many.
bool fit_unit(const Space& space, Layout& layout) {
  for (int at = 0; at < space.outputs(); ++at)
    layout.block[layout.order[at]] = at < layout.joined ? space[layout.order[at]].extent : 1;
  const int inner = layout.pitch(layout.joined), group = layout.group();
  const int most = largest_unit * layout.outputs_in_a_vector();
  if (inner > most) return false;
  if (layout.joined == space.outputs()) return true;

  const int axis = layout.order[layout.joined];
  const auto waste = [&](int count) {
    return static_cast<double>(cdiv(count * inner, group) * group) / count;
  };
  const int longest = std::min(most / inner, space[axis].extent);
  layout.block[axis] = std::ranges::min(std::views::iota(1, longest + 1), {}, waste);
  return true;
}

void add_joinings(const Space& space, Layout layout, std::vector<Layout>& all) {
  const int each = layout.outputs_in_a_vector();
  for (layout.joined = 0; layout.joined <= space.outputs(); ++layout.joined) {
    int unpadded = 0;
    for (const bool is_padded : {false, true}) {
      layout.is_padded = is_padded;
      layout.spread_stride = 1;
      if (!fit_unit(space, layout)) continue;
      const int inner = layout.pitch(layout.joined);
      if (is_padded && (inner == unpadded || inner > layout.group())) continue;
      unpadded = inner;
      // Joining axes that fill their vectors changes nothing, and nor does joining the last.
      const bool is_new =
          layout.joined == 0 || (layout.joined < space.outputs() && inner % layout.group() != 0);
      if (is_new) all.push_back(layout);
      const int first = layout.joined > 0 ? layout.pitch(1) : 1;
      if (layout.spread > 1 && first > 1 && first <= each && std::has_single_bit(unsigned(first)) &&
          (is_new || layout.joined == 1)) {
        layout.spread_stride = first;
        all.push_back(layout);
      }
    }
  }
}

std::vector<Layout> unit_layouts(const Problem& problem, int lanes) {
  const Space& space = problem.space;
  std::vector<Layout> all;
  for (int summed = space.rank() - 1; summed >= space.outputs(); --summed) {
    Layout layout{lanes, problem.pair, 1, summed};
    const auto covering = static_cast<int>(std::bit_ceil(unsigned(space[summed].extent)));
    for (; layout.step() <= std::min(lanes, std::max(covering, problem.pair)); layout.spread *= 2) {
      if (layout.step() == 1 && summed + 1 < space.rank()) continue;
      for (int first = space.outputs() - 1; first >= std::min(0, space.outputs() - 1); --first) {
        layout.order.assign(first >= 0 ? 1 : 0, first);
        for (int axis = space.outputs() - 1; axis >= 0; --axis) {
          if (axis != first) layout.order.push_back(axis);
        }
        for (const Deal deal : {Deal::in_order, Deal::by_halves, Deal::by_parity}) {
          layout.deal = deal;
          if (deal == Deal::in_order || (layout.step() == 2 && problem.pair == 2 && first >= 0))
            add_joinings(space, layout, all);
        }
        if (layout.outputs_in_a_vector() == 1) break;
      }
    }
  }
  return all;
}

class Model {
 public:
  Model(const Function& function, const Problem& problem)
      : function_(function),
        target_(function.target),
        costs_(target_.costs),
        problem_(problem),
        space_(problem.space) {
    // Scratch stays in proportion to the operands and the results.
    budget_ = static_cast<double>(space_.points(space_.output_axes()));
    for (const Operand& operand : problem.operands)
      budget_ += static_cast<double>(operand.staging.size());
    budget_ = std::clamp<double>(budget_, 8 * most_lanes, most_packed);
  }

  Schedule run() {
    std::multimap<double, Layout> candidates;
    const bool has_wide_lanes = std::ranges::any_of(problem_.sums, [&](const Sum& sum) {
      return problem_.pair == 1 && accumulator_element(sum) != Element::i16;
    });
    for (int lanes = target_.lanes; lanes >= fewest_lanes; lanes /= 2) {
      for (const Layout& layout : unit_layouts(problem_, lanes))
        candidates.emplace(least_cost(layout), layout);
      constexpr int few_vectors = 8;
      if (!has_wide_lanes && space_.points(space_.all()) > few_vectors * lanes) break;
    }
    for (const auto& [least, layout] : candidates) {
      if (least < best_.cost) try_copies(layout);
    }
    if (best_.layout.step() == 1) slide_innermost(best_.layout);
    return best_;
  }

 private:
  /// A step of one index may run along any summed axis. Along one that slides over the block's
  /// rows, the steps load the same vectors, which the compiler then loads once.
  void slide_innermost(Layout& layout) const {
    const Source& source = best_.supplies[0].source(problem_.operands[0]);
    if (source.streams.empty()) return;
    const auto& strides = source.streams[0].strides;
    for (int summed = space_.outputs(); summed < space_.rank(); ++summed) {
      for (const int row : layout.order | std::views::drop(1)) {
        if (layout.block[row] > 1 && strides[row] != 0 && strides[row] == strides[summed])
          layout.summed = summed;
      }
    }
  }

  /// What a step of the unit takes for an operand.
  struct Need {
    std::array<double, 2> making{}, packing{};  // in place and staged
    int vectors = 0, elements = 0;              // that differ
  };

  double steps_along(const Layout& unit, AxisSet axes) const {
    double steps = static_cast<double>(space_.points(axes & space_.summed_axes()));
    if (!contains(axes, unit.summed)) return steps;
    const Axis& axis = space_[unit.summed];
    steps /= axis.extent;
    if (axis.is_fixed()) return steps * static_cast<double>(cdiv(axis.extent, unit.step()));
    // It may end early, and with less than a whole step it goes one index at a time.
    const double likely = 0.75 * axis.extent;
    return steps * (likely < unit.step()
                        ? likely
                        : likely / unit.step() + (axis.granule % unit.step() != 0));
  }

  double blocks_along(const Point& block, AxisSet axes) const {
    double blocks = 1;
    for (int axis = 0; axis < space_.outputs(); ++axis) {
      if (contains(axes, axis))
        blocks *= static_cast<double>(cdiv(space_[axis].extent, block[axis]));
    }
    return blocks;
  }

  double registers_of(const Layout& layout, const Sum& sum) const {
    return std::max(1.0,
                    target_.registers_for({accumulator_element(sum), layout.accumulator_lanes()}));
  }

  /// For one accumulator of each sum.
  double arithmetic(const Layout& layout, bool is_split) const {
    double cost = 0;
    for (const Term& term : problem_.terms) {
      const Sum& sum = problem_.sums[term.sum];
      const bool splits = is_split && sum.may_overflow;
      const bool fuses = target_.has(fused_pair_dots) && layout.pair == 2 && !splits;
      const int additions = splits ? 3 : fuses ? 0 : 1;
      cost += registers_of(layout, sum) *
              ((term.b == Term::none ? 0 : costs_.multiply) + additions * costs_.arithmetic);
    }
    return cost;
  }

  /// For one accumulator of each sum: adding up its lanes, and putting them in order.
  double finishing(const Layout& layout, int vectors, bool is_split) const {
    const int rounds = std::countr_zero(unsigned(layout.spread));
    double folds = 0, left = vectors;
    for (int round = 0; round < rounds; ++round) folds += left = std::ceil(left / 2);

    const double outputs =
                     std::reduce(layout.block.begin(), layout.block.begin() + space_.outputs(), 1,
                                 std::multiplies()),
                 run = space_.adjacent_outputs(layout.block);
    const int last = space_.outputs() - 1, lanes = layout.accumulator_lanes();
    const double pieces = outputs / run * std::ceil(run / lanes);
    const bool transposes = last > 0 && layout.order[0] != last;
    const double sources = transposes
                               ? std::min({left, run, double(layout.block[last]), double(lanes)})
                               : std::max(1.0, left / pieces);
    const bool is_in_order =
        !transposes && rounds == 0 && !layout.is_padded && layout.deal != Deal::by_parity;
    const double moving = sources * costs_.far_words * (costs_.shuffles_two ? 1 : 1.5);
    const double partial = std::fmod(run, lanes) == 0 ? 0 : outputs / run * 2 * costs_.store;
    const double cost = folds * (2 * costs_.far_words + costs_.arithmetic) + partial +
                        pieces * (costs_.store + (is_in_order ? 0 : moving));
    double total = 0;
    for (const Sum& sum : problem_.sums)
      total += cost * registers_of(layout, sum) * (is_split && sum.may_overflow ? 2 : 1);
    return total;
  }

  double least_cost(const Layout& unit) const {
    const double vectors = std::ceil(double(unit.pitch(space_.outputs())) / unit.group());
    const double folding = unit.spread > 1 ? costs_.far_words + costs_.arithmetic / 2 : 0;
    return blocks_along(unit.block, space_.all()) * vectors *
           (steps_along(unit, space_.all()) * arithmetic(unit, is_split_) + folding);
  }

  double cost_of(const Source& source, const Layout& layout, const Lanes& all, int vectors) const {
    const Lanes points = layout.first_indices(all, space_[layout.summed].extent);
    double cost =
        source.ops * vectors * costs_.arithmetic *
        std::max(1.0, target_.registers_for({element_for(source.value->range), layout.lanes}));
    for (const Stream& stream : source.streams) {
      const Assembly assembly =
          assemble(function_, stream, points, layout.lanes, layout.spanned(space_));
      const auto anchors = static_cast<double>(assembly.anchors.size());
      const double ops = stream.step_ops + stream.block_ops / steps_along(layout, space_.all());
      cost += assembly.cost + (anchors - 1 + anchors * ops) * costs_.scalar;
    }
    return cost;
  }

  Need need_of(const Operand& operand, const Layout& unit, const Lanes& points) const {
    if (operand.axes == 0) return {};
    const Packing packing(unit, points, operand.axes);
    Need need{.vectors = packing.size / packing.period, .elements = packing.size};
    for (const bool is_staged : {false, true}) {
      if (!may_use(operand, is_staged)) continue;
      const Source& source = Supply{is_staged}.source(operand);
      need.making[is_staged] = cost_of(source, unit, points, need.vectors);
      // Short periods are packed together, and share their arithmetic and their store.
      const double vectors = double(packing.size) / unit.lanes;
      need.packing[is_staged] = need.making[is_staged] + need.vectors * costs_.arithmetic +
                                vectors * (costs_.store + costs_.multiply + 2 * costs_.arithmetic);
    }
    return need;
  }

  bool may_use(const Operand& operand, bool is_staged) const {
    if (!is_staged) return operand.in_place.has_value();
    if (!operand.in_place) return true;
    const bool may_gain = problem_.reuse(operand) >= little_reuse * operand.runs ||
                          std::ranges::any_of(operand.in_place->streams, &Stream::step_ops);
    return may_gain && operand.staging.size() <= most_staged;
  }

  double staging_cost(const Operand& operand) const {
    const auto row = static_cast<double>(operand.staging.row());
    const double vectors =
        static_cast<double>(operand.staging.size()) / row * std::ceil(row / target_.lanes + 1);
    const double each =
        operand.staging.gathers() ? target_.lanes * 2 * costs_.load : costs_.unaligned_load;
    // The first loads of the copy straddle its stores, and wait until those have left the
    // processor. A long sum gives them time to.
    constexpr double longest_wait = 5, long_sum = 28;
    const double waiting = longest_wait * std::max(0.0, 1 - problem_.reuse(operand) / long_sum);
    return vectors * (each + costs_.arithmetic + costs_.store + waiting) / operand.runs;
  }

  /// An operand that is read once comes from beyond the first-level cache, which keeps up with only
  /// a few streams.
  double crowding(const Operand& operand, const Layout& layout) const {
    constexpr double few_streams = 2, each_further = 0.08;
    constexpr std::int64_t far = 512;
    if (problem_.reuse(operand) >= little_reuse || operand.in_place->streams.empty()) return 1;
    const Stream& stream = operand.in_place->streams[0];
    double streams = 1;
    for (int axis = 0; axis < space_.outputs(); ++axis) {
      if (contains(stream.irregular, axis) || std::abs(stream.strides[axis]) >= far)
        streams *= layout.block[axis];
    }
    return 1 + each_further * std::max(0.0, streams - few_streams);
  }

  /// For one accumulator's step. Packing adds up each output's weights. Without that only their
  /// peak is known, which less often shows that a sum fits.
  double risk_of_splitting(const Operand& operand, const Layout& layout) const {
    constexpr double likelihood = 0.25;
    return operand.key && !operand.known && problem_.may_overflow() &&
                   is_worth_measuring(problem_, operand)
               ? likelihood * (arithmetic(layout, true) - arithmetic(layout, false))
               : 0;
  }

  void try_copies(const Layout& unit) {
    const Lanes points = unit.points();
    const int vectors = static_cast<int>(points.size()) / unit.lanes;
    std::vector<Need> needs;
    for (const Operand& operand : problem_.operands)
      needs.push_back(need_of(operand, unit, points));
    double registers = 0;
    for (const Sum& sum : problem_.sums) registers += vectors * registers_of(unit, sum);
    const int most = std::max(1, static_cast<int>(most_accumulators(target_) / registers));

    const auto axis_at = [&](int at) { return at < space_.outputs() ? unit.order[at] : -1; };
    const int first = axis_at(unit.joined), second = axis_at(unit.joined + 1);
    const auto limit = [&](int axis, int room) {
      return axis < 0 ? 1 : std::min(room, cdiv(space_[axis].extent, unit.block[axis]));
    };
    Layout layout = unit;
    for (int along = 1; along <= limit(first, most); ++along) {
      for (int across = 1; across <= limit(second, most / along); ++across) {
        Point copies;
        copies.fill(1);
        for (const auto& [axis, count] : {std::pair(first, along), {second, across}}) {
          if (axis < 0) continue;
          copies[axis] = count;
          layout.block[axis] = std::min(unit.block[axis] * count, space_[axis].extent);
        }
        consider(layout, copies, vectors * along * across, registers * along * across, needs);
      }
    }
  }

  void consider(const Layout& layout, const Point& copies, int vectors, double registers,
                std::span<const Need> needs) {
    const double blocks = blocks_along(layout.block, space_.all()),
                 steps = steps_along(layout, space_.all());
    double total = 0,
           step = vectors * arithmetic(layout, is_split_) + step_overhead * costs_.scalar;
    double shared = 0;
    supplies_.assign(needs.size(), {});
    for (std::size_t at = 0; at < needs.size(); ++at) {
      const Operand& operand = problem_.operands[at];
      if (operand.axes == 0) continue;
      const Need& need = needs[at];
      double own = 1;
      for (int axis = 0; axis < space_.outputs(); ++axis)
        own *= contains(operand.axes, axis) ? copies[axis] : 1;
      if (own * need.vectors < vectors)
        shared = shared > 0 ? std::min(shared, own * need.vectors) : own * need.vectors;

      const double units =
          own * blocks_along(layout.block, operand.axes) * steps_along(layout, operand.axes);
      const double packed = units * need.elements;
      const double load =
          costs_.load * (packed > near_cache && need.elements >= layout.lanes ? 2 : 1);
      std::pair<double, double> least{std::numeric_limits<double>::max(),
                                      0};  // in all, and of a step
      for (const Supply supply : {Supply{}, {true}, {false, true}, {true, true}}) {
        const bool is_free = supply.is_packed && problem_.packs_while_compiling(operand);
        const double room = is_free ? most_padding * double(space_.points(operand.axes))
                                    : budget_ * (operand.key ? 2 : 1);
        if ((is_free ? supply.is_staged : !may_use(operand, supply.is_staged)) ||
            (supply.is_packed && packed > std::max(room, budget_)))
          continue;
        const double ahead =
            (supply.is_staged ? staging_cost(operand) : 0) +
            (is_free            ? 0
             : supply.is_packed ? units * need.packing[supply.is_staged] / operand.runs
                                : risk_of_splitting(operand, layout) * blocks * steps * vectors);
        const double each =
            own * (supply.is_packed ? need.vectors * load
                                    : need.making[supply.is_staged] *
                                          (supply.is_staged ? 1 : crowding(operand, layout)));
        if (const double all = ahead + blocks * steps * each; all < least.first) {
          least = {all, each};
          supplies_[at] = supply;
        }
      }
      step += least.second;
      total += least.first - blocks * steps * least.second;
    }
    constexpr int temporaries = 2;
    const double spilled = std::max(0.0, registers + shared + temporaries - target_.registers);
    step += spilled * (costs_.load + costs_.store);
    const double chain = is_split_ ? 1
                                   : costs_.accumulating_latency * double(problem_.terms.size()) /
                                         double(problem_.sums.size());
    // Blocks overlap in the processor, so only a long chain holds it up.
    constexpr double overlapped_steps = 8;
    const double looping =
        std::max(steps * step, (steps - overlapped_steps) * (layout.pair == 2 ? chain : 1));
    total +=
        blocks * (looping + finishing(layout, vectors, is_split_) + block_overhead * costs_.scalar);
    // Of two that are about as fast, the smaller compiles sooner.
    total *= 1 + 0.003 * vectors;
    if (total < best_.cost) best_ = {layout, supplies_, total};
  }

  const Function& function_;
  const Target& target_;
  const Costs& costs_;
  const Problem& problem_;
  const Space& space_;
  /// Whether no bound will keep the sums in 32 bits.
  const bool is_split_ =
      problem_.may_overflow() && std::ranges::none_of(problem_.operands, [&](const Operand& each) {
        return is_worth_measuring(problem_, each);
      });
  double budget_;  // in elements, for one packed operand
  std::vector<Supply> supplies_;
  Schedule best_;
};

}  // namespace

Schedule choose_schedule(const Function& function, const Problem& problem) {
  return Model(function, problem).run();
}

Element accumulator_element(const Sum& sum) {
  if (sum.may_overflow) return Element::i32;
  return std::max(element_for(sum.range), sum.op == Op::add ? Element::i32 : Element::i16);
}

bool is_worth_measuring(const Problem& problem, const Operand& operand) {
  constexpr double least_reuse = 16;
  return operand.axes != 0 && operand.value->range.within(range_of(Element::i16)) &&
         (operand.known ||
          (operand.staging.is_one_nest() && problem.reuse(operand) >= least_reuse));
}

int most_accumulators(const Target& target) { return std::min(16, target.registers * 3 / 4); }

}  // namespace sfjit::passes::contractions
