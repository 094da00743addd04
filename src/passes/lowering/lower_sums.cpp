// Sums in the loop IR. A reduction, an int dot and a loop that only accumulates each become a
// `fold`: a node that combines a term over an index. Folds nest and add up like any other value, so
// every spelling of a sum ends as the same node. Where one is used for anything but a longer sum,
// it becomes a contraction.
//
// Safe because the sum, least and greatest of ints do not depend on order, and a fold's reads are
// made before any store that could change them, as every read is.
#include "analysis/sums.hpp"
#include "loops/reads.hpp"
#include "loops/walk.hpp"
#include "passes/contractions/known_range.hpp"
#include "passes/lowering/lowering.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using ir::Opcode;
using ir::ValueId;

bool has_fold(Expr value) { return (value->varies & by_fold) != 0; }

Op op_of(Opcode combiner) {
  return combiner == Opcode::add ? Op::add : combiner == Opcode::maximum ? Op::max : Op::min;
}

/// The folds that a value is a sum of, and that lie in no other.
std::vector<Expr> outer_folds(Expr value) {
  std::vector<Expr> folds;
  std::unordered_set<Expr> seen;
  const auto is_done = [&](Expr node) {
    if (node->op == Op::fold && seen.insert(node).second) folds.push_back(node);
    return !has_fold(node) || seen.contains(node);
  };
  walk(value, is_done, [&](Expr node) { seen.insert(node); });
  return folds;
}

bool depends_on(Expr value, Expr index) {
  return std::ranges::count(nodes_under({&value, 1}, by_trip), index) > 0;
}

/// A sum as its folds, and all else as one term.
std::vector<analysis::Term> parts_of(Graph& graph, Op op, Expr sum) {
  std::vector<analysis::Term> parts;
  Expr rest = nullptr;
  for (std::vector<analysis::Term> pending{{sum}}; !pending.empty();) {
    const auto [node, is_subtracted] = pending.back();
    pending.pop_back();
    if (node->op == Op::fold) {
      parts.push_back({node, is_subtracted});
    } else if (has_fold(node)) {
      pending.push_back({node->inputs[1], is_subtracted != (node->op == Op::sub)});
      pending.push_back({node->inputs[0], is_subtracted});
    } else {
      const Expr term = is_subtracted ? graph.negate(node) : node;
      rest = rest ? graph.make(op, rest, term) : term;
    }
  }
  if (rest) parts.push_back({rest});
  return parts;
}

Expr combine(Graph& graph, Op op, Expr so_far, const analysis::Term& term) {
  if (!so_far) return term.is_subtracted ? graph.negate(term.value) : term.value;
  return graph.make(term.is_subtracted ? Op::sub : op, so_far, term.value);
}

}  // namespace

/// For no trips, the least or the greatest is as far out as `range` goes.
Expr Lowering::fold(Op op, Expr sum, Expr index, Expr count, const Interval& range,
                    ValueId origin) {
  Expr total = nullptr;
  for (const auto& [term, is_subtracted] : parts_of(graph_, op, sum)) {
    const bool is_constant = !has_fold(term) && !depends_on(term, index);
    Expr own = nullptr;
    if (is_constant && count->range.low > 0) {
      own = op == Op::add ? graph_.mul(term, count) : term;
    } else {
      const Interval each = term->range;
      own = graph_.fold(op, term, index, count,
                        op == Op::add          ? each * count->range
                        : count->range.low > 0 ? each
                                               : each.hull(range));
      own->inherit_origin(origin);
    }
    total = combine(graph_, op, total, {own, is_subtracted});
  }
  return total;
}

Expr Lowering::fold_axes(ValueId id, Expr value, const ir::Shape& shape, unsigned reduced) {
  const std::array<Expr, 3> from = function_.lanes(shape), to = function_.lanes(shape_of(id));
  Rewriter rename(graph_, by_lane);
  std::vector<Expr> indices;
  const auto is_long = [](Expr lane) { return !lane->constant(); };
  auto kept = std::ranges::find_if(to, is_long);
  for (int axis = 0; axis < limits::rank; ++axis) {
    if (!is_long(from[axis])) continue;
    if ((reduced & by_axis(axis)) != 0) {
      rename.replace(from[axis], indices.emplace_back(graph_.new_index(from[axis]->range)));
    } else {
      rename.replace(from[axis], *kept);
      kept = std::find_if(kept + 1, to.end(), is_long);
    }
  }
  value = rename(value);
  for (const Expr index : std::views::reverse(indices))
    value =
        fold(op_of(*analysis::combiner_of(kernel_[id])), value, index,
             graph_.constant(static_cast<std::int64_t>(index->range.high) + 1), {}, origins_[id]);
  return value;
}

void Lowering::int_dot(ValueId id) {
  const ir::Op& op = kernel_[id];
  const std::int64_t m = op.type.shape[0], n = op.type.shape[1], k = shape_of(op.inputs[0])[1];
  const ir::Op column{Opcode::reshape, {{}, {m, k, 1}}, op.inputs};
  const Expr products = graph_.mul(moved(column, input(op, 0), {0, 0, 1}), input(op, 1));
  define(id, graph_.add(input(op, 2), fold_axes(id, products, {m, k, n}, by_axis(1))));
}

/// Null if a term needs what the loop's own statements make.
Expr Lowering::fold_loop(const Loop& loop, ValueId carry, Expr before, Expr after,
                         MemoryId first_tile) {
  const std::optional<Opcode> combiner = accumulations_.combiner_of_carry(carry);
  const Expr span = graph_.without_wrapping(Op::sub, loop.end, loop.begin);
  if (!combiner || !span || before->constant()) return nullptr;
  const Op op = op_of(*combiner);
  const Expr trips = graph_.max(span, 0);
  const Interval range = before->range;
  const Expr index = graph_.new_index({0, std::max<Wide>(trips->range.high - 1, 0)});
  Rewriter rename(graph_, by_trip | by_data | by_read);
  rename.replace(before, graph_.constant(static_cast<std::int64_t>(op == Op::add   ? 0
                                                                   : op == Op::max ? range.low
                                                                                   : range.high)));
  rename.replace(loop.index, graph_.add(loop.begin, index));
  const Expr terms = rename(after);
  const auto is_made_within = [&](Expr node) {
    if (node->op == Op::read) return access_of(node).memory >= first_tile;
    if (node->op == Op::fold) return depends_on(node->inputs[2], index);
    return node->op == Op::variable && node->id > loop.index->id;
  };
  if (std::ranges::any_of(nodes_under({&terms, 1}, by_data | by_read), is_made_within))
    return nullptr;
  return graph_.make(op, input(kernel_[carry], 0),
                     fold(op, terms, index, trips, range, after->origin));
}

bool Lowering::stays_folded(ValueId id, Expr value) const {
  const auto op = static_cast<Op>(outer_folds(value).front()->immediate);
  return accumulations_.is_continued(id, op == Op::add   ? Opcode::add
                                         : op == Op::max ? Opcode::maximum
                                                         : Opcode::minimum);
}

Expr Lowering::contract(Expr value, const ir::Shape& shape) {
  if (!has_fold(value)) return value;
  const auto op = static_cast<Op>(outer_folds(value).front()->immediate);
  // Folds whose counts are equal share a contraction.
  std::vector<Contraction> contractions;
  std::vector<Interval> ranges;
  Expr total = nullptr;
  for (const analysis::Term& part : parts_of(graph_, op, value)) {
    Contraction own;
    Expr term = part.value;
    ValueId origin = ir::no_value;
    for (; term->op == Op::fold; term = term->inputs[0]) {
      own.axes.push_back({term->inputs[1], term->inputs[2]});
      origin = term->origin < 0 ? origin : term->origin;
    }
    if (own.axes.empty()) {
      total = combine(graph_, op, total, part);
      continue;
    }
    const Interval range = part.is_subtracted ? -part.value->range : part.value->range;
    const auto same =
        std::ranges::find_if(contractions, std::bind_front(&Contraction::has_same_counts, own));
    if (same == contractions.end()) {
      own.sums.push_back(
          {op, combine(graph_, op, nullptr, {term, part.is_subtracted}), nullptr, origin});
      contractions.push_back(std::move(own));
      ranges.push_back(range);
    } else {
      Expr& sum = same->sums[0].term;
      sum = combine(graph_, op, sum, {renamed(graph_, term, own, *same), part.is_subtracted});
      Interval& all = ranges[same - contractions.begin()];
      all = op == Op::add ? all + range : all.hull(range);
    }
  }

  const Expr position = function_.position(shape);
  for (std::size_t at = 0; at < contractions.size(); ++at) {
    const Expr result = contractions[at].sums[0].result = graph_.new_variable(
        {}, contractions::known_range(function_, contractions[at], shape, ranges[at]), by_lane);
    const MemoryId tile = function_.new_tile(shape.lanes(), result->range);
    out_->emplace_back(
        Nest{ir::Shape(shape.padded()),
             {std::move(contractions[at]), function_.store(tile, position, result)}});
    total = combine(graph_, op, total, {make_read(function_, tile, position)});
  }
  return total;
}

}  // namespace sfjit::passes
