// Runs each loop along a vector axis a vector at a time: one version of the body for whole vectors
// in which its masks on indices hold, and another for the vectors before and after those.
//
// Safe because the lanes of a nest do not depend on one another, or else fit in one vector, and the
// vectors keep their order. A spare lane may compute anything, since no op can fault, and it is
// masked out of every store, count and reduction. A scalar is a vector of one lane.
#include "analysis/headroom.hpp"
#include "analysis/interior.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/accumulator.hpp"
#include "passes/vectors/choose_lanes.hpp"
#include "passes/vectors/scalar_strips.hpp"
#include "passes/vectors/unroll.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

class Vectorizer {
 public:
  Vectorizer(Function& function, const Loop& loop, bool may_unroll)
      : function_(function),
        graph_(function.graph),
        loop_(loop),
        may_unroll_(may_unroll),
        general_{loop.body, {loop.body, loop.index}},
        extent_(graph_.max(graph_.sub(loop.end, loop.begin), 0)),
        lanes_(choose_lanes(function, loop, general_.varying)) {}

  /// Whether it stays as it is: a loop on scalars that has carries, or is to be small.
  bool is_plain() const {
    return lanes_ == 1 && (!loop_.carries.empty() || function_.version == Version::checked);
  }

  void run(Block& out, Rewriter& results) {
    for (const Carry& carry : loop_.carries)
      accumulators_.emplace_back(function_, carry, lanes_,
                                 (extent_->range.high + lanes_ - 1) / lanes_);
    const Expr zero = graph_.constant(0), rest = graph_.make(Op::bit_and, extent_, lanes_ - 1);
    const analysis::Interior interior =
        analysis::interior(function_, loop_, general_.varying, lanes_);
    // In a short row, finding the interior's vectors would cost as much as they gain.
    constexpr std::int64_t short_row = 128;
    const bool is_one_vector = extent_->range.high <= lanes_, has_edges = !interior.simpler.empty();
    const bool may_choose =
        may_unroll_ && accumulators_.empty() && extent_->range.high <= short_row;
    if (may_choose &&
        (is_one_vector ? has_edges || !extent_->constant() : has_edges && extent_->constant())) {
      cover_all_or_none(interior, out);
    } else if (is_one_vector) {
      cover(fast_variant({}), zero, extent_, out);
    } else if (has_edges) {
      cover_in_parts(interior, out);
    } else {
      const Expr whole = graph_.sub(extent_, rest);
      const Variant fast = fast_variant({});
      cover_whole(fast, zero, whole, out);
      // A tail that every program has is worth compiling well.
      cover(rest->constant() ? fast : general_, whole, rest, out);
    }
    for (std::size_t at = 0; at < accumulators_.size(); ++at)
      results.replace(loop_.carries[at].result, results(accumulators_[at].total()));
  }

 private:
  struct Variant {
    Block body;
    analysis::Varying varying;
    Facts facts{};
  };

  Variant fast_variant(const Facts& facts) {
    Rewriter simplify(graph_, Rewriter::everywhere);
    for (const auto& [node, simpler] : facts) simplify.replace(node, simpler);
    Block body = loop_.body;
    simplify(body);
    // An accumulator names the values of the body as it was.
    if (may_unroll_ && accumulators_.empty() && function_.target.has(shuffles))
      body = unroll_short_loops(graph_, std::move(body));
    return {body, {body, loop_.index}, facts};
  }

  /// The fast version takes a row that is whole and all interior, with no search for its edges.
  void cover_all_or_none(const analysis::Interior& interior, Block& out) {
    const auto all = static_cast<std::int64_t>(extent_->range.high);
    const Expr zero = graph_.constant(0), whole = graph_.constant(all - all % lanes_);
    const Expr starts_inside = graph_.le(interior.begin, loop_.begin);
    const Expr is_inside =
        graph_.both(starts_inside, graph_.le(graph_.add(loop_.begin, all), interior.end));
    if (is_inside->is(0)) return cover(general_, zero, extent_, out);
    If choice{graph_.invert(is_inside), {}, {}, /*is_rare=*/extent_->constant().has_value()};
    const Variant fast = fast_variant(interior.simpler);
    cover_whole(fast, zero, whole, choice.otherwise);
    cover(fast, whole, graph_.constant(all % lanes_), choice.otherwise);
    if (is_inside->is(1)) return append(out, std::move(choice.otherwise));
    if (all >= 3L * lanes_ && !interior.simpler.empty()) {
      cover_in_parts(interior, choice.then);
    } else {
      cover(general_, zero, extent_, choice.then);
    }
    out.emplace_back(std::move(choice));
  }

  void cover_in_parts(const analysis::Interior& interior, Block& out) {
    const Variant inner = fast_variant(interior.simpler);
    const auto distance = [&](Expr index) {
      return graph_.clamp(graph_.sub(index, loop_.begin), 0, extent_);
    };
    const auto round_down = [&](Expr lanes) {
      return graph_.sub(lanes, graph_.make(Op::bit_and, lanes, lanes_ - 1));
    };
    const Interval within{0, extent_->range.high};
    const Expr first = graph_.bounded(
        graph_.min(round_down(graph_.add(distance(interior.begin), lanes_ - 1)), extent_), within);
    const Expr stop = graph_.max(first, round_down(distance(interior.end)));
    const Expr inside = graph_.sub(stop, first), after = graph_.sub(extent_, stop);
    if (first->is(0)) {
      cover_whole(inner, first, inside, out);
      return cover(general_, stop, after, out);
    }
    // Two rounds, the first with only the vectors before the interior, share the general version.
    const Expr zero = graph_.constant(0);
    Loop rounds{Loop::Kind::lanes, graph_.new_index({0, 1}), zero, graph_.constant(2)};
    const Expr is_first = graph_.equals(rounds.index, 0);
    fill(rounds, [&] {
      cover_whole(inner, first, graph_.select(is_first, zero, inside), rounds.body);
      cover(general_, graph_.select(is_first, zero, stop), graph_.select(is_first, first, after),
            rounds.body);
    });
    out.emplace_back(std::move(rounds));
  }

  /// `count` lanes, `skipped` after the loop's first.
  void cover(const Variant& variant, Expr skipped, Expr count, Block& out) {
    const bool is_whole = extent_->constant() && extent_->immediate % lanes_ == 0;
    cover(variant, graph_.add(loop_.begin, skipped), count, is_whole, out);
  }

  void cover_whole(const Variant& variant, Expr skipped, Expr count, Block& out) {
    cover(variant, graph_.add(loop_.begin, skipped), count, /*is_whole=*/true, out);
  }

  void cover(const Variant& variant, Expr start, Expr count, bool is_whole, Block& out) {
    const Expr any = graph_.lt(graph_.constant(0), count), all = graph_.constant(lanes_);
    if (any->is(0)) return;
    if (lanes_ == 1) return cover_with_scalars(variant, start, count, out);
    Interval starts = loop_.index->range;
    if (is_whole) starts.high -= lanes_ - 1;
    // An If cannot pass on an accumulator.
    if (count->range.high <= lanes_ && (any->is(1) || accumulators_.empty())) {
      Block block = strip(variant, graph_.bounded(start, starts), is_whole ? all : count);
      return append(out, any->is(1) ? std::move(block) : Block{If{any, std::move(block)}});
    }
    if (is_whole && count->constant() && unrolls(variant, count->immediate)) {
      for (std::int64_t done = 0; done < count->immediate; done += lanes_)
        append(out, strip(variant, graph_.bounded(graph_.add(start, done), starts), all));
      return;
    }
    Loop loop{Loop::Kind::lanes, graph_.new_index(starts), start, graph_.add(start, count), lanes_};
    fill(loop, [&] {
      loop.body = strip(variant, loop.index,
                        is_whole ? all : graph_.min(graph_.sub(loop.end, loop.index), all));
    });
    loop.is_at_edge = &variant == &general_;
    // What the loop needs is then computed only if it runs.
    if (loop.is_at_edge && accumulators_.empty() && !any->is(1))
      return void(out.emplace_back(If{any, {std::move(loop)}, {}, /*is_rare=*/true}));
    out.emplace_back(std::move(loop));
  }

  void cover_with_scalars(const Variant& variant, Expr start, Expr count, Block& out) {
    const auto in_strips = [&](Expr begin, Expr lanes, std::int64_t step) {
      if (lanes->range.high < step) return;
      if (lanes->constant() && lanes->immediate <= (step == 1 ? 1 : 2 * step))
        return append(out,
                      scalar_strip(function_, variant.body, loop_.index, begin, lanes->immediate));
      const Interval starts{loop_.index->range.low, loop_.index->range.high - (step - 1)};
      Loop loop{Loop::Kind::lanes, graph_.new_index(starts), begin, graph_.add(begin, lanes), step};
      loop.body = scalar_strip(function_, variant.body, loop_.index, loop.index, step);
      out.emplace_back(std::move(loop));
    };
    const int step = may_unroll_ && &variant != &general_ ? scalars_in_a_trip(variant.body) : 1;
    if (step == 1 || (count->constant() && count->immediate <= 2L * step))
      return in_strips(start, count,
                       step == 1 ? 1 : std::min<std::int64_t>(step, count->immediate));
    const Expr rest = graph_.make(Op::bit_and, count, step - 1), whole = graph_.sub(count, rest);
    in_strips(start, whole, step);
    in_strips(graph_.add(start, whole), rest,
              std::max<std::int64_t>(rest->constant().value_or(1), 1));
  }

  /// A few light vectors cost less than a loop over them, unless use_headroom needs one. Heavier
  /// ones gain if each has a pattern of its own, which shuffles can then serve.
  bool unrolls(const Variant& variant, std::int64_t count) const {
    constexpr int most_vectors = 8, heaviest = 32, heaviest_with_patterns = 96;
    const std::int64_t vectors = count / lanes_, weight = vectors * weight_of(variant.body);
    if (!may_unroll_ || !function_.target.has(shuffles) || &variant == &general_ ||
        vectors > most_vectors || weight > heaviest_with_patterns)
      return false;
    const auto has_own_patterns = [&](const Statement& statement) {
      const Access* const access = access_of(statement);
      return access && !analysis::lane_pattern(graph_, access->offset, variant.varying, lanes_) &&
             analysis::lane_pattern_at(graph_, access->offset, variant.varying, 0, lanes_);
    };
    if (loop_.begin->constant() && std::ranges::any_of(variant.body, has_own_patterns)) return true;
    return weight <= heaviest &&
           !analysis::headroom_of(graph_, {.index = loop_.index, .body = variant.body});
  }

  Block strip(const Variant& variant, Expr start, Expr count) {
    const bool is_aligned = loop_.begin->constant() && loop_.begin->immediate % lanes_ == 0;
    // A short tail takes a narrow vector.
    const bool may_narrow =
        function_.target.has(shuffles) && accumulators_.empty() && count->constant();
    const int lanes = may_narrow ? function_.target.lanes_for(count->immediate) : lanes_;
    VectorBody body(function_, variant.varying, variant.facts,
                    {lanes, start, count, is_aligned, loop_.has_distinct_stores});
    Block block = body.convert(variant.body);
    for (Accumulator& accumulator : accumulators_) accumulator.accumulate(body);
    return block;
  }

  /// Carries the accumulators through a loop, around the making of its body.
  template <class MakeBody>
  void fill(Loop& loop, MakeBody make_body) {
    for (Accumulator& accumulator : accumulators_) {
      const Expr variable = accumulator.new_variable();
      loop.carries.push_back({variable, std::exchange(accumulator.value, variable), nullptr,
                              accumulator.new_variable()});
    }
    make_body();
    for (std::size_t at = 0; at < accumulators_.size(); ++at)
      loop.carries[at].next = std::exchange(accumulators_[at].value, loop.carries[at].result);
  }

  Function& function_;
  Graph& graph_;
  const Loop& loop_;
  const bool may_unroll_;
  const Variant general_;
  const Expr extent_;
  const int lanes_;
  std::vector<Accumulator> accumulators_;
};

void note_scalar_accesses(Function& function, const Block& block) {
  for (const Statement& statement : block) {
    if (const Access* access = access_of(statement))
      function.note(access->origin, Path::scalar_access);
  }
}

}  // namespace

void vectorize(Function& function) {
  note_scalar_accesses(function, function.body);
  constexpr int heaviest_small_kernel = 250;
  const bool may_unroll =
      function.version == Version::speculative && weight_of(function.body) <= heaviest_small_kernel;
  Rewriter results(function.graph, by_data);
  expand_each<Loop>(function.body, [&](Loop loop, Block& out) {
    if (loop.kind == Loop::Kind::vector) {
      if (Vectorizer vectorizer(function, loop, may_unroll); !vectorizer.is_plain())
        return vectorizer.run(out, results);
      loop.kind = Loop::Kind::lanes;
    }
    note_scalar_accesses(function, loop.body);
    out.emplace_back(std::move(loop));
  });
  results(function.body);
}

}  // namespace sfjit::passes
