// Sums run in 32-bit lanes. Where one could overflow them, a bound from the operands' magnitudes
// may still show that it does not. Failing that, it is split: a second accumulator takes its high
// half, as often as the magnitudes demand.
#include "passes/contractions/generator.hpp"

#include "analysis/live_box.hpp"
#include "loops/reads.hpp"
#include "passes/contractions/feeder.hpp"
#include "passes/contractions/results.hpp"

namespace sfjit::passes::contractions {
namespace {

using namespace loops;

constexpr int half_bits = 16;
/// What may be added to a sum's low half.
constexpr std::int64_t flushed_room = INT32_MAX - UINT16_MAX;
/// The multiply-adds of a block that may be written out one by one.
constexpr int most_unrolled = 48;

class Generator {
 public:
  Generator(Function& function, const Problem& problem, const Schedule& schedule,
            const Epilogue& epilogue)
      : function_(function),
        graph_(function.graph),
        problem_(problem),
        space_(problem.space),
        schedule_(schedule),
        layout_(schedule.layout),
        epilogue_(epilogue),
        traversal_(graph_, space_, layout_),
        feeder_(function, problem, schedule, traversal_),
        vectors_(static_cast<int>(feeder_.points().size()) / layout_.lanes) {
    choose_region();
  }

  void run(Block& out) {
    const Expr fits = prepare(out);
    for (const Sum& sum : problem_.sums) {
      function_.note(sum.origin, layout_.spread > 1 ? Path::lane_contraction : Path::contraction);
      if (sum.may_overflow)
        function_.note(sum.origin, fits->is(0) ? Path::split_sum : Path::bounded_weights);
      if (accumulator_element(sum) == Element::i64) function_.note(sum.origin, Path::wide_lanes);
    }
    if (fits->constant()) return write_version(fits->is(0), /*is_likely=*/true, out);
    If choice{graph_.invert(fits), {}, {}, /*is_rare=*/false};
    write_version(/*is_split=*/true, /*is_likely=*/false, choice.then);
    write_version(/*is_split=*/false, /*is_likely=*/true, choice.otherwise);
    out.emplace_back(std::move(choice));
  }

 private:
  /// A sum's accumulators, or its tile. Only a split sum has the second.
  template <class T>
  struct Halves {
    T low{}, high{};
  };

  /// The epilogue runs once for each region: a block, or several where a block alone would overlap
  /// its neighbour or leave vectors partly empty.
  void choose_region() {
    // Rows that overlap cost the epilogue a loop of unknown length, but keep a large region small.
    constexpr int many_outputs = 512;
    const bool rows_may_overlap = space_.points(space_.output_axes()) > many_outputs;
    const auto suits = [&](int fused) {
      for (int axis = 0; axis < space_.outputs(); ++axis) {
        const int extent = space_[axis].extent;
        region_[axis] = axis < fused ? layout_.block[axis] : extent;
        const bool may_overlap = rows_may_overlap && axis < space_.outputs() - 1;
        if (extent % region_[axis] != 0 && !may_overlap) return false;
      }
      constexpr int many_vectors = 4;
      const int lanes = function_.target.lanes, run = space_.adjacent_outputs(region_);
      return run == space_.points(space_.output_axes()) || run % lanes == 0 ||
             run > many_vectors * lanes;
    };
    int fused = space_.outputs();
    while (!suits(fused)) --fused;
    outer_axes_ = only(fused) - 1;
    for (int axis = space_.outputs() - 1; axis >= 0; --axis) {
      strides_[axis] = region_size_;
      region_size_ *= region_[axis];
    }
  }

  /// The factor of a term whose magnitudes are worth adding up, if there is one.
  int weight_of(const Term& term) const {
    const auto merit = [&](int number) {
      if (number == Term::none || !is_worth_measuring(problem_, problem_.operands[number]))
        return std::pair(-1, 0.0);
      const Operand& operand = problem_.operands[number];
      return std::pair(operand.known ? 2 : int{schedule_.supplies[number].is_packed},
                       problem_.reuse(operand));
    };
    const int best = merit(term.a) >= merit(term.b) ? term.a : term.b;
    return problem_.sums[term.sum].may_overflow && merit(best).first >= 0 ? best : Term::none;
  }

  /// Prepares the operands, and gives the condition under which no sum overflows.
  Expr prepare(Block& out) {
    const auto needs = [&](const Term& term) { return problem_.sums[term.sum].may_overflow; };
    const bool speculates = std::ranges::any_of(
        problem_.terms, [&](const Term& term) { return weight_of(term) != Term::none; });
    std::vector<Expr> totals, peaks;
    for (int number = 0; number < std::ssize(problem_.operands); ++number) {
      const auto is_weight = [&](const Term& term) { return weight_of(term) == number; };
      const auto [peak, total] = feeder_.prepare(
          number, speculates && std::ranges::any_of(problem_.terms, is_weight), out);
      const Wide largest =
          problem_.operands[number].value->range.meet(Interval::up_to(INT32_MAX)).magnitude();
      totals.push_back(total);
      peaks.push_back(peak ? peak : graph_.constant(static_cast<std::int64_t>(largest)));
    }
    if (!speculates) return graph_.truth(!problem_.may_overflow());

    const auto other_of = [&](const Term& term) {
      return weight_of(term) == term.b && term.b != Term::none ? term.a : term.b;
    };
    const auto fits = [&] {
      std::vector bounds(problem_.sums.size(), graph_.constant(0));
      for (const Term& term : problem_.terms | std::views::filter(needs)) {
        const Expr total = weight_of(term) != Term::none
                               ? totals[weight_of(term)]
                               : graph_.mul(peaks[term.a], space_.points(space_.summed_axes()));
        const int other = other_of(term);
        bounds[term.sum] = graph_.add(
            bounds[term.sum], other == Term::none ? total : graph_.mul(total, peaks[other]));
      }
      Expr all = graph_.truth(true);
      for (const Expr bound : bounds) all = graph_.both(all, graph_.within(bound, narrow_sum));
      return all;
    };
    const Expr on_any_data = fits();

    // Only if the weights alone do not settle it are the other factors looked at.
    If closer{graph_.invert(on_any_data), {}, {}, /*is_rare=*/false};
    for (const Term& term : problem_.terms | std::views::filter(needs)) {
      const int other = other_of(term);
      if (other != Term::none && peaks[other]->constant() && !problem_.operands[other].known &&
          is_worth_measuring(problem_, problem_.operands[other]))
        peaks[other] = feeder_.peak(other, closer.then);
    }
    if (on_any_data->is(1)) return on_any_data;

    // The steps that a split sum can take between two flushes, or 0 if it need not be split.
    Expr largest = graph_.constant(1);
    for (const Term& term : problem_.terms | std::views::filter(needs))
      largest = graph_.max(
          largest, term.b == Term::none ? peaks[term.a] : graph_.mul(peaks[term.a], peaks[term.b]));
    const Expr room =
        graph_.make(Op::floordiv, graph_.constant(flushed_room / layout_.pair), largest);
    const MemoryId answer = function_.new_tile(1, {0, most_terms});
    const Expr zero = graph_.constant(0);
    closer.then.emplace_back(function_.store(
        answer, zero, graph_.select(fits(), zero, graph_.clamp(room, 1, most_terms))));
    closer.otherwise.emplace_back(function_.store(answer, zero, zero));
    out.emplace_back(std::move(closer));
    const Expr steps = pin_reads(function_, make_read(function_, answer, zero), out);
    if (flushes_pay()) between_flushes_ = graph_.max(steps, 1);
    return graph_.equals(steps, 0);
  }

  /// Whether a split sum has a long inner loop, and room for a step after each flush.
  bool flushes_pay() const {
    constexpr int few_steps = 8;
    const auto has_room = [&](const Term& term) {
      Interval each = problem_.operands[term.a].value->range;
      if (term.b != Term::none) each = each * problem_.operands[term.b].value->range;
      return each.magnitude() * layout_.pair <= flushed_room;
    };
    return problem_.terms.size() == problem_.sums.size() &&
           std::ranges::all_of(problem_.terms, has_room) &&
           traversal_.count(only(layout_.summed)) >= few_steps;
  }

  void write_version(bool is_split, bool is_likely, Block& out) {
    is_split_ = is_split;
    is_likely_ = is_likely;
    std::vector<Halves<MemoryId>> tiles;
    std::vector<Expr> results;
    for (const Sum& sum : problem_.sums) results.push_back(new_result(sum, tiles.emplace_back()));

    traversal_.over_blocks(
        outer_axes_, Loop::Kind::lanes, {}, out, [&](const Position& region, Block& outer) {
          traversal_.over_blocks(
              ~outer_axes_, Loop::Kind::lanes, region, outer,
              [&](const Position& at, Block& inner) { write_block(at, tiles, inner); });
          write_epilogue(region, results, outer);
        });
  }

  bool splits(const Sum& sum) const { return is_split_ && sum.may_overflow; }

  ir::Shape region_shape() const {
    ir::Axes sizes{1, 1, 1};
    std::copy_n(region_.begin(), space_.outputs(), sizes.end() - space_.outputs());
    return ir::Shape(sizes);
  }

  /// A sum's value in the epilogue, as reads of new tiles.
  Expr new_result(const Sum& sum, Halves<MemoryId>& tiles) {
    const auto new_tile = [&](MemoryId& tile, const Interval& range) {
      tile = function_.new_tile(region_size_, range);
      function_.memories[tile].element = accumulator_element(sum);
      function_.memories[tile].is_forwarded = true;
      return make_read(function_, tile, function_.position(region_shape()));
    };
    Interval range = sum.is_negated ? -sum.range : sum.range;
    if (!range.within({})) range = {};
    Expr value = nullptr;
    if (splits(sum)) {
      const Wide terms = std::ssize(problem_.terms) * space_.points(space_.summed_axes());
      const Interval carries = Interval::up_to(std::min<Wide>(terms, most_terms));
      const Expr high = new_tile(tiles.high, (range >> half_bits) + carries);
      const Expr low = new_tile(tiles.low, carries * Interval::of(1 << half_bits));
      value = graph_.add(graph_.make(Op::shl, high, half_bits), low);
    } else {
      value = new_tile(tiles.low, sum.may_overflow ? range.meet(narrow_sum) : range);
    }
    if (sum.floor) return graph_.max(value, sum.floor);
    return sum.is_negated ? graph_.negate(value) : value;
  }

  std::int64_t identity_of(const Sum& sum) const {
    return static_cast<std::int64_t>(sum.op == Op::add   ? 0
                                     : sum.op == Op::max ? sum.range.low
                                                         : sum.range.high);
  }

  void write_block(const Position& at, std::span<const Halves<MemoryId>> tiles, Block& out) {
    // Twice the accumulators would not fit in registers, so they take turns.
    const int sums = static_cast<int>(problem_.sums.size());
    const int turns =
        is_split_ && 2 * sums * vectors_ > most_accumulators(function_.target) ? 2 : 1;
    std::vector<Halves<std::vector<Expr>>> totals(sums);
    for (int turn = 0; turn < turns; ++turn)
      accumulate(at, vectors_ * turn / turns, vectors_ * (turn + 1) / turns, totals, out);

    Expr first = graph_.constant(0);
    for (int axis = 0; axis < space_.outputs(); ++axis) {
      if (!contains(outer_axes_, axis))
        first = graph_.add(first, graph_.mul(at.starts[axis], strides_[axis]));
    }
    for (int number = 0; number < sums; ++number) {
      const Sum& sum = problem_.sums[number];
      auto& [low, high] = totals[number];
      // Without flushes, the low half is all that the wrapped sum has beyond the high one.
      for (std::size_t vector = 0; vector < high.size() && !between_flushes_; ++vector)
        low[vector] = graph_.sub(low[vector], graph_.make(Op::shl, high[vector], half_bits));
      store_results(function_, layout_, sum.op, low, tiles[number].low, first, strides_, out);
      if (splits(sum))
        store_results(function_, layout_, sum.op, high, tiles[number].high, first, strides_, out);
    }
  }

  /// Runs all the steps for some of the accumulators.
  void accumulate(const Position& at, int first, int stop,
                  std::span<Halves<std::vector<Expr>>> totals, Block& out) {
    const int count = stop - first;
    if (count == 0) return;
    std::vector<Expr> carried;
    std::vector<std::size_t> starts;  // by sum
    for (const Sum& sum : problem_.sums) {
      starts.push_back(carried.size());
      carried.insert(carried.end(), count * (splits(sum) ? 2 : 1),
                     graph_.constant(identity_of(sum),
                                     {accumulator_element(sum), layout_.accumulator_lanes()}));
    }
    const auto step = [&](const Position& here, std::vector<Expr>& values, Block& block) {
      const std::vector<std::vector<Expr>> operands = feeder_.vectors(here, block);
      for (const Term& term : problem_.terms) {
        const Sum& sum = problem_.sums[term.sum];
        const Op op = term.is_subtracted ? Op::sub : sum.op;
        for (int vector = first; vector < stop; ++vector) {
          const auto [value, range] = term_of(term, operands, vector, here);
          Expr* const own = &values[starts[term.sum] + vector - first];
          own[0] = graph_.make(op, own[0], value);
          if (!splits(sum) || between_flushes_) continue;
          // Two products of -32768 and -32768 add up to one more than 32 bits hold.
          const Expr held = range.high > INT32_MAX ? graph_.sub(value, 1) : value;
          own[count] = graph_.make(op, own[count], graph_.make(Op::shr, held, half_bits));
        }
      }
    };
    const int work = count * static_cast<int>(problem_.terms.size()) * (is_split_ ? 2 : 1);
    const auto flush = [&](std::vector<Expr>& values) {
      for (std::size_t number = 0; number < starts.size(); ++number) {
        for (int vector = 0; vector < count && splits(problem_.sums[number]); ++vector) {
          Expr* const own = &values[starts[number] + vector];
          own[count] = graph_.add(own[count], graph_.make(Op::shr, own[0], half_bits));
          own[0] = graph_.make(Op::bit_and, own[0], UINT16_MAX);
        }
      }
    };
    traversal_.over_steps(space_.summed_axes(), at, carried,
                          {step, is_likely_ ? most_unrolled / work : 1,
                           is_split_ ? between_flushes_ : nullptr, flush},
                          out);

    for (std::size_t number = 0; number < totals.size(); ++number) {
      const auto own = std::span(carried).subspan(starts[number]);
      std::ranges::copy(own.first(count), std::back_inserter(totals[number].low));
      if (splits(problem_.sums[number]))
        std::ranges::copy(own.subspan(count, count), std::back_inserter(totals[number].high));
    }
  }

  /// What a step adds to an accumulator, in its lanes, and the range of that before it wraps.
  std::pair<Expr, Interval> term_of(const Term& term,
                                    const std::vector<std::vector<Expr>>& operands, int vector,
                                    const Position& at) const {
    const Sum& sum = problem_.sums[term.sum];
    Expr a = operands[term.a][vector],
         b = term.b == Term::none ? nullptr : operands[term.b][vector];
    if (layout_.pair == 1) {
      const Expr value = feeder_.where_live(b ? graph_.mul(a, b) : a, vector, at, identity_of(sum));
      return {graph_.convert(value, accumulator_element(sum)), value->range};
    }
    if (!feeder_.is_zero_where_dead(term.a) && !feeder_.is_zero_where_dead(term.b)) {
      // The factor that more accumulators share.
      const bool is_first = std::popcount(problem_.operands[term.a].axes) <
                            std::popcount(problem_.operands[term.b].axes);
      Expr& masked = is_first ? a : b;
      masked = feeder_.where_live(masked, vector, at, 0);
    }
    const Interval each = a->range * b->range;
    const Expr codes = graph_.convert(a, Element::i16);
    return {graph_.make(Op::pair_dot, codes, graph_.convert(b, Element::i16)), each + each};
  }

  void write_epilogue(const Position& region, std::span<const Expr> results, Block& out) {
    const ir::Shape shape = region_shape();
    const std::array<Expr, 3> lanes = function_.lanes(shape);
    Rewriter move(graph_, by_lane);
    for (int axis = 0; axis < space_.outputs(); ++axis) {
      const Expr lane = lanes[limits::rank - space_.outputs() + axis];
      move.replace(epilogue_.lanes[axis],
                   contains(outer_axes_, axis) ? graph_.add(region.starts[axis], lane) : lane);
    }
    for (std::size_t number = 0; number < results.size(); ++number)
      move.replace(epilogue_.results[number], results[number]);
    Block body = clone(function_, epilogue_.body);
    move(body);
    Block written;
    append_nest(function_, shape, std::move(body), written);
    for_each<Nest>(written, [&](Nest& nest) { skip_overlap(region, nest); });
    append(out, std::move(written));
  }

  /// Leaves out the rows that a last region shares with the one before.
  void skip_overlap(const Position& region, Nest& nest) const {
    analysis::LiveBox box = analysis::live_box(graph_, {}, nest.shape);
    for (int axis = 0; axis < space_.outputs(); ++axis) {
      if (space_[axis].extent % region_[axis] == 0) continue;
      const Expr done =
          graph_.sub(graph_.mul(region.numbers[axis], region_[axis]), region.starts[axis]);
      box.begin[limits::rank - space_.outputs() + axis] =
          graph_.bounded(done, {0, region_[axis] - 1});
    }
    std::tie(nest.begin, nest.end) = std::pair(box.begin, box.end);
  }

  Function& function_;
  Graph& graph_;
  const Problem& problem_;
  const Space& space_;
  const Schedule& schedule_;
  const Layout& layout_;
  const Epilogue& epilogue_;
  const Traversal traversal_;
  Feeder feeder_;
  const int vectors_;  // the accumulators of each sum

  AxisSet outer_axes_ = 0;  // whose loops hold the epilogue
  Point region_{}, strides_{};
  int region_size_ = 1;
  Expr between_flushes_ = nullptr;            // null if each term is split as it is added
  bool is_split_ = false, is_likely_ = true;  // of the version that is being written
};

}  // namespace

void generate(Function& function, const Problem& problem, const Schedule& schedule,
              const Epilogue& epilogue, Block& out) {
  Generator(function, problem, schedule, epilogue).run(out);
}

}  // namespace sfjit::passes::contractions
