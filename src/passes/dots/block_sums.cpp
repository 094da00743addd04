// An accumulator of 32 bits may wrap on the way, since the sum that it ends with fits.
#include "passes/dots/block_sums.hpp"

#include "analysis/affine.hpp"
#include "loops/reads.hpp"
#include "loops/reduction.hpp"
#include "passes/dots/operands.hpp"
#include "passes/vectors/vector_body.hpp"

namespace sfjit::passes::dots {
namespace {

using namespace loops;

/// Offsets that differ by a constant then share the rest, and equal ones are one node.
Expr with_constant_last(Graph& graph, Expr offset) {
  analysis::Affine form = analysis::decompose(graph, offset, by_trip | by_lane);
  analysis::Affine rest = analysis::decompose(graph, form.base, Rewriter::everywhere);
  const Expr constant = std::exchange(rest.base, graph.constant(0));
  form.base = rest.sum(graph);
  return graph.add(form.sum(graph), constant);
}

class SumWriter {
 public:
  SumWriter(Function& function, const Task& task, const Plan& plan,
            std::span<const std::vector<Expr>> outputs)
      : function_(function),
        graph_(function.graph),
        task_(task),
        plan_(plan),
        outputs_(outputs),
        terms_(plan.terms),
        width_(plan.method == Method::dots ? function.target.dot_lanes() : 1),
        varies_(plan.method == Method::lanes ? unsigned{by_lane} : 0U),
        indices_(task.axes.size(), graph_.constant(0)),
        length_(graph_.constant(1)) {
    for (int axis = task.outputs; axis < std::ssize(task.axes); ++axis) {
      if (std::ranges::count(plan.run, axis) == 0) outer_axes_.push_back(axis);
    }
    for (const int axis : plan.run) length_ = graph_.mul(length_, task.axes[axis].end);
    for (Term& term : terms_)
      term.is_subtracted ^= is_negated(term, term.a) != is_negated(term, term.b);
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
      if (outputs_.size() > 1 && !plan_.hands_over && !value->is_leaf())
        value = graph_.make(Op::opaque, value);
    }
    std::vector<Expr> results;
    for (std::size_t output = 0; output < outputs_.size(); ++output) {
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
  /// A block, and what it has loaded.
  struct Scope {
    Block& out;
    std::map<std::tuple<MemoryId, Expr, Expr, Expr, int>, Expr> loaded{};
  };

  bool follows_run(Expr value) const {
    const Expr innermost = task_.axes[plan_.run.back()].index;
    return std::ranges::count(nodes_under({&value, 1}, by_trip), innermost) > 0;
  }

  /// Whether its factors are taken as the halves of scalar registers.
  bool takes_halves(const Term& term) const {
    return task_.sums[term.sum].op == Op::add && (plan_.method == Method::scalars || width_ == 2);
  }

  /// There codes lose their -32768s by a saturating negation, whose sign goes to the sum.
  bool is_negated(const Term& term, Expr factor) const {
    return factor && takes_halves(term) && canonicalizes(factor) &&
           element_for(without_floor(factor)->range) == Element::i16;
  }
  static Expr without_floor(Expr factor) {
    while (factor->op == Op::bounded) factor = factor->inputs[0];
    return factor->inputs[0];
  }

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
  std::int64_t each_step() const { return std::ssize(terms_) * std::ssize(outputs_); }

  void sum_from(std::size_t depth, Scope& scope) {
    if (depth == outer_axes_.size())
      return plan_.method == Method::reduction ? reduce_run(scope) : sum_run(scope);
    const Expr count = task_.axes[outer_axes_[depth]].end;
    const auto at = [&](Expr index, Scope& inner) {
      indices_[outer_axes_[depth]] = index;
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
      const Expr variable = graph_.new_variable({}, range, varies_);
      loop.carries.push_back({variable, std::exchange(value, variable), nullptr,
                              graph_.new_variable({}, range, varies_)});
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
    Rewriter value = values_at(0, loop.index, 1, nullptr, inner);
    for (const Term& term : terms_) {
      Reduce reduce{.op = task_.sums[term.sum].op};
      reduce.value = term.b ? graph_.mul(value(term.a), value(term.b)) : value(term.a);
      loop.carries.push_back(carry_for(graph_, reduce, length_->range));
      accumulate(0, term, loop.carries.back().result, graph_.constant(1));
    }
    scope.out.emplace_back(std::move(loop));
  }

  /// Takes some terms of the run for each output. A mask says which of the lanes are terms.
  void step(Expr first, int lanes, Expr mask, Scope& scope) {
    for (std::size_t output = 0; output < outputs_.size(); ++output) {
      Rewriter value = values_at(output, first, lanes, mask, scope);
      for (const Term& term : terms_) {
        const auto factor = [&](Expr own) {
          if (!own) return graph_.constant(1);
          const Expr read = lanes == 1 && takes_halves(term) && (!mask || mask->is(1))
                                ? plain_read_in(function_, own)
                                : nullptr;
          const Expr half = read ? half_of_pair(read, output, first, scope) : nullptr;
          if (is_negated(term, own)) return negated(half ? half : value(without_floor(own)));
          return half && !canonicalizes(own) ? half : value(own);
        };
        Expr a = factor(term.a), b = factor(term.b);
        if (lanes == 2) {
          for (Expr* each : {&a, &b})
            *each = (*each)->is_vector() ? *each : graph_.make(Op::pair, *each, *each);
        } else if (lanes > 2) {
          a = graph_.widen(a, lanes);
          b = graph_.widen(b, lanes);
        }
        const auto is_loaded = [&](Expr own) {
          return own && follows_run(own) && (own->op == Op::read || canonicalizes(own));
        };
        if (mask && !is_loaded(term.a) && !is_loaded(term.b))
          a = graph_.select(mask, a, graph_.constant(0, a->type));
        const Element element = lanes > 1 ? Element::i16 : Element::i64;
        accumulate(output, term, graph_.convert(a, element), graph_.convert(b, element));
      }
    }
  }

  Expr negated(Expr codes) {
    const auto saturated = [&](Expr pair) {
      return graph_.make(Op::clamped_sub, graph_.constant(0, pair->type), pair);
    };
    if (codes->is_vector()) return saturated(codes);
    if (codes->op == Op::half)
      return graph_.make(Op::half, saturated(codes->inputs[0]), codes->inputs[1]);
    return graph_.make(Op::half, saturated(graph_.make(Op::pair, codes, graph_.constant(0))),
                       graph_.constant(0));
  }

  /// A read, from the word that it shares with another output's. Null if there is none.
  Expr half_of_pair(Expr read, std::size_t output, Expr first, Scope& scope) {
    const auto offset_for = [&](std::size_t each) {
      Rewriter at(graph_, by_trip);
      name_indices(at, each, first);
      return with_constant_last(graph_, at(read->inputs[0]));
    };
    const Expr own = offset_for(output);
    for (const int lane : {1, 0}) {
      const Load pair{{access_of(read).memory, with_constant_last(graph_, graph_.sub(own, lane)),
                       graph_.truth(true)}};
      bool is_shared = scope.loaded.contains({pair.memory, pair.offset, pair.mask, nullptr, 2});
      const Expr next = with_constant_last(graph_, graph_.add(own, 1));
      for (std::size_t later = output + 1; lane == 0 && later < outputs_.size(); ++later)
        is_shared |= offset_for(later) == next;
      if (is_shared)
        return graph_.make(Op::half, loaded(pair, 2, read->range, scope), graph_.constant(lane));
    }
    return nullptr;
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

  /// Gives the operands of one output, from some place in the run on, and loads what they read.
  Rewriter values_at(std::size_t output, Expr first, int lanes, Expr mask, Scope& scope) {
    Rewriter value(graph_, by_trip | by_read,
                   [=, this, &scope](Expr node, const std::array<Expr, 3>& operands) -> Expr {
                     const auto& [a, b, c] = operands;
                     if (node->op == Op::read) {
                       const bool follows = follows_run(node);
                       Load load{{access_of(node).memory, with_constant_last(graph_, a),
                                  follows && mask ? mask : b}};
                       load.other = follows && lanes > 1 ? nullptr : c;
                       return loaded(load, follows ? lanes : 1, node->range, scope);
                     }
                     // A dead lane loads as 0, whatever is known of the live ones.
                     if (node->op == Op::bounded && follows_run(node) && (mask || lanes == 2))
                       return a;

                     return widening(graph_, lanes)(node, operands);
                   });
    name_indices(value, output, first);
    return value;
  }

  void name_indices(Rewriter& value, std::size_t output, Expr first) {
    std::ranges::copy(outputs_[output], indices_.begin());
    indices_[plan_.run.back()] = first;
    for (std::size_t axis = 0; axis < indices_.size(); ++axis)
      value.replace(task_.axes[axis].index, indices_[axis]);
  }

  Expr loaded(Load load, int lanes, Interval range, Scope& scope) {
    Expr& result = scope.loaded[{load.memory, load.offset, load.mask, load.other, lanes}];
    if (!result) {
      if (!load.mask->is(1)) range = range.hull(load.other ? load.other->range : Interval::of(0));
      load.result = result =
          graph_.new_variable(lanes > 1 ? Type{Element::i16, lanes} : Type{}, range, varies_);
      scope.out.emplace_back(load);
    }
    return lanes > 2 ? graph_.convert(result, Element::i64) : result;
  }

  const Function& function_;
  Graph& graph_;
  const Task& task_;
  const Plan& plan_;
  const std::span<const std::vector<Expr>> outputs_;
  std::vector<Term> terms_;
  const int width_;
  const unsigned varies_;  // of what it defines
  std::vector<int> outer_axes_;
  std::vector<Expr> indices_;  // by axis. The run's innermost stands for all of its axes.
  Expr length_;                // of the run
  std::map<Key, Accumulator> accumulators_;
};

}  // namespace

std::vector<Expr> write_block_sums(Function& function, const Task& task, const Plan& plan,
                                   std::span<const std::vector<Expr>> outputs, Block& out) {
  return SumWriter(function, task, plan, outputs).run(out);
}

}  // namespace sfjit::passes::dots
