// An accumulator of 32 bits may wrap on the way, since the sum that it ends with fits.
#include "passes/dots/block_sums.hpp"

#include "loops/reduction.hpp"
#include "passes/dots/factors.hpp"

namespace sfjit::passes::dots {
namespace {

using namespace loops;

class SumWriter {
 public:
  SumWriter(Function& function, const Task& task, const Plan& plan,
            std::span<const std::vector<Expr>> outputs)
      : graph_(function.graph),
        task_(task),
        plan_(plan),
        outputs_(outputs.size()),
        factors_(function, task, plan, outputs),
        terms_(plan.terms),
        width_(plan.method == Method::dots ? function.target.dot_lanes() : 1),
        length_(graph_.constant(1)) {
    for (int axis = task.outputs; axis < std::ssize(task.axes); ++axis) {
      if (std::ranges::count(plan.run, axis) == 0) outer_axes_.push_back(axis);
    }
    for (const int axis : plan.run) length_ = graph_.mul(length_, task.axes[axis].end);
    for (Term& term : terms_) term.is_subtracted ^= factors_.negates(term);
    for (std::size_t output = 0; output < outputs.size(); ++output) {
      for (const Term& term : terms_)
        accumulators_.try_emplace(key_of(output, term), start(term.sum));
    }
  }

  std::vector<Expr> run(Block& out) {
    Scope scope{out};
    sum_from(0, scope);
    // Each sum is finished before the first epilogue, whose branches LLVM would sink it past.
    for (auto& [range, value] : std::views::values(accumulators_)) {
      if (outputs_ > 1 && !plan_.hands_over && !value->is_leaf())
        value = graph_.make(Op::opaque, value);
    }
    std::vector<Expr> results;
    for (std::size_t output = 0; output < outputs_; ++output) {
      for (int sum = 0; sum < std::ssize(task_.sums); ++sum) results.push_back(result(output, sum));
    }
    return results;
  }

 private:
  /// The output, the sum, and whether it has the terms that are subtracted.
  using Key = std::tuple<std::size_t, int, bool>;
  struct Accumulator {
    Interval range;
    Expr value;
  };
  Key key_of(std::size_t output, const Term& term) const {
    return {output, term.sum, term.is_subtracted && plan_.method != Method::lanes};
  }

  Accumulator start(int number) const {
    const Contraction::Sum& sum = task_.sums[number];
    if (sum.op != Op::add) {
      const Interval range = std::ranges::find(terms_, number, &Term::sum)->a->range;
      return {range, graph_.constant(
                         static_cast<std::int64_t>(sum.op == Op::max ? range.low : range.high))};
    }
    if (plan_.method == Method::lanes)
      return {range_of(std::min(element_for(sum.result->range), Element::i32)), graph_.constant(0)};
    return {registers_for(sum, number, terms_) == 1 ? range_of(Element::i32) : Interval{},
            graph_.constant(0)};
  }

  Expr result(std::size_t output, int number) {
    const auto part = [&](bool is_subtracted) {
      const auto found = accumulators_.find({output, number, is_subtracted});
      return found == accumulators_.end() ? graph_.constant(0) : found->second.value;
    };
    const Contraction::Sum& sum = task_.sums[number];
    Expr total = graph_.sub(part(false), part(true));
    if (const Expr floor = contractions::floor_of(sum)) total = graph_.max(total, floor);
    const bool is_tested = plan_.is_bounded && element_for(sum.result->range) == Element::i64;
    return graph_.bounded(
        total, is_tested ? sum.result->range.meet(contractions::narrow_sum) : sum.result->range);
  }

  /// The multiply-adds from an outer axis inwards, or more than are ever unrolled.
  Wide work_from(std::size_t depth) const {
    const Wide too_much = plan_.most_unrolled + 1;
    Wide work = length_->constant() && plan_.method != Method::reduction
                    ? (length_->immediate + width_ - 1) / width_ * each_step()
                    : too_much;
    for (const int axis : std::span(outer_axes_).subspan(depth))
      work = std::min(too_much,
                      work * task_.axes[axis].end->constant().value_or(plan_.most_unrolled + 1));
    return work;
  }
  std::int64_t each_step() const {
    return std::ssize(terms_) * static_cast<std::int64_t>(outputs_);
  }

  void sum_from(std::size_t depth, Scope& scope) {
    if (depth == outer_axes_.size())
      return plan_.method == Method::reduction ? reduce_run(scope) : sum_run(scope);
    const Expr count = task_.axes[outer_axes_[depth]].end;
    const auto at = [&](Expr index, Scope& inner) {
      factors_.set_index(outer_axes_[depth], index);
      sum_from(depth + 1, inner);
    };
    if (!count->is(1) && work_from(depth) > plan_.most_unrolled)
      return write_loop(count, 1, scope, at);
    for (std::int64_t index = 0; index < count->immediate; ++index)
      at(graph_.constant(index), scope);
  }

  void sum_run(Scope& scope) {
    const Expr rest = graph_.make(Op::mod, length_, width_), whole = graph_.sub(length_, rest);
    std::int64_t done = 0;
    if (work_from(outer_axes_.size()) > plan_.most_unrolled) {
      const std::int64_t steps = whole->constant() ? steps_in_a_trip(whole->immediate / width_) : 1,
                         stride = steps * width_;
      if (whole->constant()) done = whole->immediate / stride * stride;
      write_loop(whole->constant() ? graph_.constant(done) : whole, stride, scope,
                 [&](Expr first, Scope& inner) {
                   for (std::int64_t at = 0; at < stride; at += width_)
                     step(graph_.add(first, at), width_, nullptr, inner);
                 });
    }
    for (; done < whole->constant().value_or(0); done += width_)
      step(graph_.constant(done), width_, nullptr, scope);
    if (rest->is(0)) return;
    if (width_ == 2) return step(whole, 1, graph_.equals(rest, 1), scope);
    const Type lanes{Element::i64, width_};
    const Expr iota = graph_.ramp(graph_.constant(0), graph_.constant(1), lanes, {0, width_ - 1});
    step(whole, width_, graph_.lt(iota, graph_.splat(rest, lanes)), scope);
  }

  /// Enough to make the loop's own instructions few, and if need be fewer, to leave none over.
  std::int64_t steps_in_a_trip(std::int64_t steps) const {
    const std::int64_t most = std::max<std::int64_t>(plan_.most_unrolled / 2 / each_step(), 1);
    for (std::int64_t count = most; 2 * count > most; --count) {
      if (steps % count == 0) return count;
    }
    return most;
  }

  template <class WriteBody>
  void write_loop(Expr end, std::int64_t stride, Scope& scope, WriteBody write_body) {
    if (end->range.high < stride) return;
    Loop loop{Loop::Kind::steps, graph_.new_index({0, end->range.high - stride}),
              graph_.constant(0), end, stride};
    for (auto& [range, value] : std::views::values(accumulators_)) {
      const Expr variable = graph_.new_variable({}, range, plan_.varies());
      loop.carries.push_back({variable, std::exchange(value, variable), nullptr,
                              graph_.new_variable({}, range, plan_.varies())});
    }
    Scope inner{loop.body};
    write_body(loop.index, inner);
    for (auto carry = loop.carries.begin();
         auto& [range, value] : std::views::values(accumulators_)) {
      carry->next = std::exchange(value, carry->result);
      ++carry;
    }
    scope.out.emplace_back(std::move(loop));
  }

  void reduce_run(Scope& scope) {
    Loop loop{Loop::Kind::vector, graph_.new_index({0, length_->range.high - 1}),
              graph_.constant(0), length_};
    Scope inner{loop.body};
    for (const Term& term : terms_) {
      Reduce reduce{.op = task_.sums[term.sum].op};
      const auto [a, b] = factors_.of(term, {0, loop.index, 1, nullptr}, inner);
      reduce.value = graph_.mul(a, b);
      loop.carries.push_back(carry_for(graph_, reduce, length_->range));
      accumulate(0, term, loop.carries.back().result, graph_.constant(1));
    }
    scope.out.emplace_back(std::move(loop));
  }

  void step(Expr first, int lanes, Expr mask, Scope& scope) {
    for (std::size_t output = 0; output < outputs_; ++output) {
      for (const Term& term : terms_) {
        const auto [a, b] = factors_.of(term, {output, first, lanes, mask}, scope);
        accumulate(output, term, a, b);
      }
    }
  }

  void accumulate(std::size_t output, const Term& term, Expr a, Expr b) {
    auto& [range, value] = accumulators_.at(key_of(output, term));
    if (const Op op = task_.sums[term.sum].op; op != Op::add) {
      value = graph_.make(op, value, a);
    } else if (plan_.method == Method::lanes) {
      value = graph_.make(term.is_subtracted ? Op::sub : Op::add, value, graph_.mul(a, b));
    } else {
      value = graph_.make(range == Interval{} ? Op::dot_add : Op::narrow_dot_add, value, a, b);
    }
  }

  Graph& graph_;
  const Task& task_;
  const Plan& plan_;
  const std::size_t outputs_;
  Factors factors_;
  std::vector<Term> terms_;
  const int width_;
  std::vector<int> outer_axes_;
  Expr length_;  // of the run
  std::map<Key, Accumulator> accumulators_;
};

}  // namespace

std::vector<Expr> write_block_sums(Function& function, const Task& task, const Plan& plan,
                                   std::span<const std::vector<Expr>> outputs, Block& out) {
  return SumWriter(function, task, plan, outputs).run(out);
}

}  // namespace sfjit::passes::dots
