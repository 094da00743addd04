#include "analysis/footprint.hpp"

#include "analysis/affine.hpp"
#include "analysis/live_box.hpp"
#include "loops/walk.hpp"

namespace sfjit::analysis {
namespace {

using namespace loops;

class Bounder {
 public:
  Bounder(Graph& graph, unsigned varies)
      : graph_(graph), varies_(varies), result_{{}, graph.truth(true), graph.truth(true), true} {}

  Footprint run(const Check& access, Loops around) {
    for (const Loop* loop : around) learn(*loop);
    const std::vector<Expr> conditions = conjuncts(access.mask);
    std::vector<Expr> fixed;
    for (const Expr condition : conditions) {
      if ((condition->varies & varies_ & ~by_lane) == 0) fixed.push_back(condition);
    }
    const LiveBox box = live_box(graph_, fixed, access.shape);
    result_.is_reached = graph_.both(result_.is_reached, box.is_nonempty(graph_));
    for (int axis = 0; axis < limits::rank; ++axis) {
      spans_[graph_.lane(axis, access.shape.padded()[axis])] = {box.begin[axis],
                                                                graph_.sub(box.end[axis], 1)};
    }

    // What the box does not say may still limit a part of the offset.
    std::vector<Expr> others = box.rest;
    std::ranges::set_difference(conditions, fixed, std::back_inserter(others), ById());
    for (const Expr condition : others) learn_limit(condition);

    const std::optional<Span> listed = others.empty() ? from_table(access, box) : std::nullopt;
    result_.offsets = listed ? *listed : span_of(access.offset);
    for (const Expr condition : others) {
      // A mask that comes from data is seldom what keeps an access in bounds.
      const bool matters = (condition->varies & by_read) == 0 &&
                           (condition->varies & access.offset->varies & varies_) != 0;
      if (matters && !used_.contains(condition)) result_.is_tight = false;
    }
    return result_;
  }

 private:
  struct Limit {
    Expr condition, low, high;
  };

  bool varies(Expr value) const { return (value->varies & varies_) != 0; }

  void learn(const Loop& loop) {
    const bool was_tight = std::exchange(result_.is_tight, true);
    const Expr begin = span_of(loop.begin).low, end = span_of(loop.end).high;
    if (result_.is_tight) spans_[loop.index] = {begin, graph_.sub(end, 1)};
    reach_only_if(graph_.lt(begin, end));
    result_.is_tight = was_tight;
  }

  void learn_limit(Expr condition) {
    if (condition->op != Op::lt && condition->op != Op::le) return;
    const auto& [a, b, unused] = condition->inputs;
    if (varies(a) == varies(b)) return;
    // Where this wraps the condition never holds, and no lane is live.
    const std::int64_t gap = condition->op == Op::lt ? 1 : 0;
    limited_.push_back(varies(a) ? a : b);
    limits_.push_back(varies(a) ? Limit{condition, nullptr, graph_.sub(b, gap)}
                                : Limit{condition, graph_.add(a, gap), nullptr});
  }

  /// Exact for any pattern that is known while compiling.
  std::optional<Span> from_table(const Check& access, const LiveBox& box) {
    if (as_view(graph_, access.memory, access.offset)) return std::nullopt;
    if (!box.is_whole(graph_, access.shape)->is(1)) return std::nullopt;
    const std::optional<LaneTable> table = lane_table(graph_, access.offset, access.shape);
    if (!table || (varies_ & by_lane) != by_lane) return std::nullopt;
    const auto [least, most] = std::ranges::minmax(table->values);
    return sum(span_of(table->base), {graph_.constant(least), graph_.constant(most)});
  }

  Span span_of(Expr value) {
    if (!varies(value)) return {value, value};
    Span span = --budget_ < 0 ? from_range(value) : span_of_sum(value);
    for (std::size_t at = 0; at < limited_.size(); ++at) {
      const std::optional<std::int64_t> gap = gap_between(value, limited_[at]);
      if (!gap) continue;
      // A limit beyond these could wrap, and cannot be met by a value that lies within them.
      const auto moved = [&](Expr limit) {
        return *gap == 0 ? limit : graph_.add(graph_.clamp(limit, -2 * far, 2 * far), *gap);
      };
      if (limits_[at].low) span.low = graph_.max(span.low, moved(limits_[at].low));
      if (limits_[at].high) span.high = graph_.min(span.high, moved(limits_[at].high));
      reach_only_if(graph_.le(span.low, span.high));
      used_.insert(limits_[at].condition);
    }
    return span;
  }

  /// A mask and its offset are seldom spelled alike: `x + i - t` is masked by `i - t >= 0`.
  std::optional<std::int64_t> gap_between(Expr value, Expr limited) {
    if (value == limited) return 0;
    if (value->varies != limited->varies ||
        !value->range.hull(limited->range).within(Interval::up_to(far)))
      return std::nullopt;
    return constant_difference(graph_, value, limited);
  }

  Span span_of_sum(Expr value) {
    std::vector<Expr> whole = limited_;
    std::erase(whole, value);
    const Affine form = decompose(graph_, value, varies_, whole);
    if (form.terms.size() == 1 && form.terms[0].atom == value) return span_of_atom(value);
    Span total{form.base, form.base};
    unsigned rising = 0, falling = 0;
    for (const auto& [atom, coefficient] : form.terms) {
      total = sum(total, product(span_of(atom), coefficient));
      (coefficient->range.high < 0 ? falling : rising) |= atom->varies & by_lane;
    }
    // As in `i - i % 8`.
    if ((rising & falling) != 0) result_.is_tight = false;
    return total;
  }

  Span span_of_atom(Expr atom) {
    if (const auto known = spans_.find(atom); known != spans_.end()) return known->second;
    const auto& [a, b, unused] = atom->inputs;
    const auto each_end = [&](const Span& x, const Span& y) -> Span {
      return {graph_.make(atom->op, x.low, y.low), graph_.make(atom->op, x.high, y.high)};
    };
    switch (atom->op) {
      case Op::min:
      case Op::max: {
        const Span first = span_of(a);
        return each_end(first, span_of(b));
      }
      case Op::abs: {
        const Span x = span_of(a);
        require_within(x, widest_sum);
        const Expr low = graph_.max(graph_.max(x.low, graph_.negate(x.high)), 0);
        return {low, graph_.max(graph_.negate(x.low), x.high)};
      }
      case Op::shr:
      case Op::floordiv:
      case Op::mod:
        if (varies(b) || b->range.high <= 0) break;
        require(graph_.lt(graph_.constant(0), b));
        return atom->op == Op::mod ? up_to(a, graph_.sub(b, 1)) : each_end(span_of(a), {b, b});
      case Op::select: return span_of_choice(a, b, atom->inputs[2]);
      case Op::bit_and:
        if (varies(a) == varies(b) || (varies(a) ? b : a)->range.low < 0) break;
        return varies(a) ? up_to(a, b) : up_to(b, a);
      default: break;
    }
    return from_range(atom);
  }

  /// Each arm counts only as far as its side of the condition lets it go.
  Span span_of_choice(Expr condition, Expr if_true, Expr if_false) {
    const Span first = span_where(condition, if_true),
               second = span_where(graph_.invert(condition), if_false);
    const Expr has_first = graph_.le(first.low, first.high),
               has_second = graph_.le(second.low, second.high);
    const auto end = [&](Op outer, Expr a, Expr b) {
      return graph_.select(has_first, graph_.select(has_second, graph_.make(outer, a, b), a), b);
    };
    return {end(Op::min, first.low, second.low), end(Op::max, first.high, second.high)};
  }

  /// It is empty if the condition never holds.
  Span span_where(Expr condition, Expr value) {
    Span span = span_of(value);
    if (!varies(value)) return span;
    const auto& [a, b, unused] = condition->inputs;
    const bool compares = (condition->op == Op::lt || condition->op == Op::le) &&
                          value->range.hull(a->range).hull(b->range).within(Interval::up_to(far));
    // The condition is `room >= 0`, and the value may be that plus or minus something fixed.
    const Expr room =
        compares ? graph_.sub(graph_.sub(b, a), condition->op == Op::lt ? 1 : 0) : nullptr;
    for (const Op op : {Op::sub, Op::add}) {
      const Affine limit =
          room ? decompose(graph_, graph_.make(op, value, room), varies_) : Affine{};
      if (!room || !limit.terms.empty()) continue;
      if (op == Op::sub) return {graph_.max(span.low, limit.base), span.high};
      return {span.low, graph_.min(span.high, limit.base)};
    }
    result_.is_tight = false;
    return span;
  }

  /// What is left of `value` lies in `0..most`, and is no more than a value that is not negative.
  Span up_to(Expr value, Expr most) {
    const bool is_index = (value->varies & varies_ & ~(by_lane | by_trip)) == 0;
    if (!is_index || value->range.low < 0) return {graph_.constant(0), most};
    // However loose the value's own span is, it can only improve on `most`.
    const bool was_tight = result_.is_tight;
    const Expr high = graph_.min(span_of(value).high, most);
    result_.is_tight = was_tight;
    return {graph_.constant(0), high};
  }

  Span from_range(Expr value) {
    result_.is_tight = false;
    return {graph_.constant(static_cast<std::int64_t>(value->range.low)),
            graph_.constant(static_cast<std::int64_t>(value->range.high))};
  }

  Span sum(const Span& a, const Span& b) {
    const Span total{graph_.add(a.low, b.low), graph_.add(a.high, b.high)};
    if (!(a.low->range + b.low->range).hull(a.high->range + b.high->range).within({})) {
      require_within(a, widest_sum);
      require_within(b, widest_sum);
    }
    return total;
  }

  Span product(const Span& a, Expr factor) {
    const Expr first = graph_.mul(a.low, factor), last = graph_.mul(a.high, factor);
    if (!(a.low->range.hull(a.high->range) * factor->range).within({})) {
      require_within(a, widest_factor);
      require_within({factor, factor}, widest_factor);
    }
    if (factor->range.low >= 0) return {first, last};
    if (factor->range.high <= 0) return {last, first};
    return {graph_.min(first, last), graph_.max(first, last)};
  }

  /// A span that wrapped may look empty, and is not.
  void reach_only_if(Expr is_nonempty) {
    result_.is_reached = graph_.both(result_.is_reached,
                                     graph_.either(is_nonempty, graph_.invert(result_.is_valid)));
  }

  void require(Expr condition) { result_.is_valid = graph_.both(result_.is_valid, condition); }

  void require_within(const Span& span, const Interval& range) {
    require(graph_.within(span.low, range));
    require(graph_.within(span.high, range));
  }

  static constexpr std::int64_t far = std::int64_t{1} << 60;
  static constexpr Interval widest_sum = Interval::up_to(Wide{1} << 61),
                            widest_factor = Interval::up_to(Wide{1} << 30);

  Graph& graph_;
  unsigned varies_;
  Footprint result_;
  std::unordered_map<Expr, Span> spans_;  // of lanes and of loops' indices
  std::vector<Expr> limited_;             // the values that `limits_` apply to
  std::vector<Limit> limits_;
  std::unordered_set<Expr> used_;
  int budget_ = 256;
};

}  // namespace

Expr Footprint::fits(Graph& graph, Expr size) const {
  const Expr inside =
      graph.both(graph.le(graph.constant(0), offsets.low), graph.lt(offsets.high, size));
  return graph.either(graph.invert(is_reached), graph.both(is_valid, inside));
}

Footprint footprint(Graph& graph, const Check& access, unsigned varies, Loops around) {
  return Bounder(graph, varies).run(access, around);
}

}  // namespace sfjit::analysis
