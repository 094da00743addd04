// A store's offset is split into terms over different variables, each of which takes every value
// of its range. If no term's step is more than one past what the smaller ones reach together, as
// with digits, the offset takes every value of its range too. The terms with larger steps repeat
// that run, as for the rows of an image within its padding.
#include "analysis/coverage.hpp"

#include <optional>
#include <set>

#include "analysis/linear.hpp"

namespace sfjit::analysis {
namespace {

using ir::Op;
using ir::Opcode;
using ir::ValueId;

constexpr int most_runs = 4096;  // of a buffer

/// The range of each term, by the size of its step.
using Terms = std::multimap<Wide, Interval>;

void add_term(Terms& terms, Wide coefficient, const Interval& range) {
  terms.emplace(std::max(coefficient, -coefficient), range * Interval::of(coefficient));
}

/// The values of the sum, if it leaves no gap.
std::optional<Interval> dense_range(const Terms& terms) {
  Interval reached = Interval::of(0);
  for (const auto& [step, range] : terms) {
    if (!range.is_point() && step > reached.width() + 1) return std::nullopt;
    reached = reached + range;
  }
  return reached;
}

/// The values of a sum, as runs. It gives none if they are too many.
std::vector<Interval> runs_of(const Terms& terms, const Interval& start) {
  std::vector runs{start};
  for (const auto& [step, range] : terms) {
    if (range.is_point() || (runs.size() == 1 && step <= runs[0].width() + 1)) {
      for (Interval& run : runs) run = run + range;
      continue;
    }
    if ((range.width() / step + 1) * std::ssize(runs) > most_runs) return {};
    std::vector<Interval> repeated;
    for (Wide shift = range.low; shift <= range.high; shift += step) {
      for (const Interval& run : runs) repeated.push_back(run + Interval::of(shift));
    }
    runs = std::move(repeated);
  }
  return runs;
}

/// The offsets of some stores: each sum of the terms, plus each value of `start`.
struct Offsets {
  Terms terms;
  Interval start;

  /// Takes in a store to the neighbours of these elements, as for the channels of a pixel.
  bool absorbs(const Offsets& other) {
    const bool adjoins = other.start.low == start.high + 1 || other.start.high == start.low - 1;
    if (!adjoins || terms != other.terms) return false;
    start = start.hull(other.start);
    return true;
  }
};

class Coverage {
 public:
  Coverage(const ir::Kernel& kernel, const ir::Invocation& invocation)
      : kernel_(kernel), model_(kernel, invocation) {}

  std::vector<std::vector<Interval>> run() {
    std::vector<std::vector<Offsets>> stores(kernel_.parameters.size());
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      const Op& op = kernel_[id];
      if (op.opcode == Opcode::loop) loops_.push_back(trips_of(id));
      if (op.opcode == Opcode::end) loops_.pop_back();
      if (op.opcode != Opcode::store || !std::ranges::all_of(loops_, &Trips::are_certain)) continue;
      std::vector<Offsets>& own = stores[op.immediate];
      const std::optional<Offsets> offsets = offsets_of(op);
      if (offsets && (own.empty() || !own.back().absorbs(*offsets))) own.push_back(*offsets);
    }
    std::vector<std::vector<Interval>> stored(stores.size());
    for (std::size_t at = 0; at < stores.size(); ++at) {
      for (const auto& [terms, start] : stores[at]) {
        if (stored[at].size() < most_runs)
          std::ranges::copy(runs_of(terms, start), std::back_inserter(stored[at]));
      }
    }
    return stored;
  }

 private:
  struct Trips {
    bool are_certain;  // to be as many as the model says, and at least one
    Sum number;
  };

  Trips trips_of(ValueId loop) const {
    const Linear &lower = model_.value(kernel_[loop].inputs[0]),
                 &upper = model_.value(kernel_[loop].inputs[1]);
    Sum number = model_.value(loop).sum;
    std::erase_if(number, [&](const auto& term) { return lower.sum.contains(term.first); });
    return {lower.sum == upper.sum && lower.rest.is_point() && upper.rest.is_point() &&
                upper.rest.low > lower.rest.low && model_.value(loop).rest.is_point() &&
                model_.range(loop).width() ==
                    model_.range(kernel_[loop].inputs[0]).width() + model_.trips(loop) - 1,
            std::move(number)};
  }

  /// Whether it takes every value of its range, whatever the others are.
  bool is_free(Variable variable) const {
    return variable < first_scalar ||
           std::ranges::any_of(
               loops_, [&](const Trips& loop) { return loop.number.contains(variable); });
  }

  /// How many comparisons of linear forms the mask is the conjunction of, if it is nothing else.
  std::optional<std::size_t> comparisons_in(ValueId mask, int depth = 0) const {
    constexpr int deepest = 12;
    if (mask == ir::no_value) return 0;
    if (depth > deepest) return std::nullopt;
    const Op& op = kernel_[mask];
    const auto is_exact = [&](ValueId operand) {
      return kernel_[operand].type.dtype == ir::DType::integer &&
             model_.value(operand).rest.is_point();
    };
    if (op.opcode == Opcode::constant && op.immediate != 0) return 0;
    if (op.is(ir::OpClass::shape)) return comparisons_in(op.inputs[0], depth + 1);
    if (op.opcode == Opcode::bit_and) {
      const auto a = comparisons_in(op.inputs[0], depth + 1),
                 b = comparisons_in(op.inputs[1], depth + 1);
      if (a && b) return *a + *b;
    }
    const bool is_order =
        is_comparison(op.opcode) && op.opcode != Opcode::eq && op.opcode != Opcode::ne;
    if (is_order && std::ranges::all_of(op.operands(), is_exact)) return 1;
    return std::nullopt;
  }

  /// The sums that the masks limit, and to what. Nothing unless that is all that they do.
  std::optional<std::map<Sum, Interval>> limits_of(const Op& store) const {
    std::map<Sum, Interval> limits;
    for (const ValueId mask : {store.inputs[1], store.predicate}) {
      const std::vector<Bound> bounds = model_.implied_by(mask);
      if (comparisons_in(mask) != bounds.size()) return std::nullopt;
      for (const auto& [sum, allowed] : bounds) {
        const Interval possible = model_.range(sum, store.type.shape);
        if (possible.within(allowed)) continue;
        Interval& range = limits.try_emplace(sum, possible).first->second;
        range = range.meet(allowed);
        if (range.empty()) return std::nullopt;
      }
    }
    return limits;
  }

  Terms terms_of(const Sum& sum, const ir::Shape& shape) const {
    Terms terms;
    for (const auto& [variable, coefficient] : sum)
      add_term(terms, coefficient, model_.range({{variable, 1}}, shape));
    return terms;
  }

  std::optional<Offsets> offsets_of(const Op& store) const {
    auto [left, constant] = model_.value(store.inputs[0]);
    const auto limits = limits_of(store);
    if (!limits || !constant.is_point() ||
        !std::ranges::all_of(left, [&](const auto& term) { return is_free(term.first); }))
      return std::nullopt;

    Terms terms;
    for (const auto& [sum, range] : *limits) {
      const Wide factor = multiple_in(left, sum);
      if (factor == 0 || !dense_range(terms_of(sum, store.type.shape))) return std::nullopt;
      for (const auto& [variable, coefficient] : sum) left.erase(variable);
      add_term(terms, factor, range);
    }
    terms.merge(terms_of(left, store.type.shape));
    return Offsets{std::move(terms), constant};
  }

  const ir::Kernel& kernel_;
  const LinearModel model_;
  std::vector<Trips> loops_;  // around the op at hand
};

}  // namespace

std::vector<std::vector<Interval>> certain_stores(const ir::Kernel& kernel,
                                                  const ir::Invocation& invocation) {
  return Coverage(kernel, invocation).run();
}

}  // namespace sfjit::analysis
