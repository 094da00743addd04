#include "passes/contractions/space.hpp"

#include "analysis/affine.hpp"
#include "loops/reads.hpp"

namespace sfjit::passes::contractions {
namespace {

using namespace loops;

/// `a / b`, if that is a constant.
std::optional<std::int64_t> exact_quotient(Graph& graph, Expr a, Expr b) {
  const auto leading = [&](Expr value) {
    const analysis::Affine form = analysis::decompose(graph, value, ~0U);
    return (form.terms.empty() ? form.base : form.terms[0].coefficient)->constant().value_or(0);
  };
  const std::int64_t top = leading(a), bottom = leading(b);
  constexpr Interval moderate = Interval::up_to(limits::buffer_elements);
  if (bottom == 0 || !moderate.contains(top) || top % bottom != 0) return std::nullopt;
  const bool holds = analysis::constant_difference(graph, a, graph.mul(b, top / bottom)) == 0;
  return holds ? std::optional(top / bottom) : std::nullopt;
}

}  // namespace

Space::Space(Graph& graph, std::vector<Axis> axes, int outputs)
    : graph_(&graph), axes_(std::move(axes)), outputs_(outputs) {
  for (int axis = 0; axis < rank(); ++axis) known_[axes_[axis].index] = only(axis);
}

std::int64_t Space::points(AxisSet set) const {
  std::int64_t count = 1;
  for (int axis = 0; axis < rank(); ++axis) count *= contains(set, axis) ? axes_[axis].extent : 1;
  return count;
}

bool Space::is_fixed(AxisSet set) const {
  return std::ranges::all_of(std::views::iota(0, rank()), [&](int axis) {
    return !contains(set, axis) || axes_[axis].is_fixed();
  });
}

int Space::adjacent_outputs(const Point& block) const {
  int run = 1;
  for (int axis = outputs_ - 1; axis >= 0; --axis) {
    run *= block[axis];
    if (block[axis] != axes_[axis].extent) break;
  }
  return run;
}

Space Space::whole() const {
  Space all = *this;
  for (Axis& axis : std::span(all.axes_).first(outputs_))
    axis = {axis.index, axis.extent, graph_->constant(0), graph_->constant(axis.extent)};
  return all;
}

AxisSet Space::axes_of(Expr value) const {
  const auto is_fixed = [](Expr node) { return (node->varies & by_trip) == 0; };
  const auto of = [&](Expr node) { return is_fixed(node) ? 0 : known_.at(node); };
  walk(
      value, [&](Expr node) { return is_fixed(node) || known_.contains(node); },
      [&](Expr node) {
        AxisSet set = 0;
        for (const Expr operand : node->operands()) set |= of(operand);
        known_[node] = set;
      });
  return of(value);
}

int Space::axis_of(Expr node) const {
  const auto found = std::ranges::find(axes_, node, &Axis::index);
  return found == axes_.end() ? -1 : static_cast<int>(found - axes_.begin());
}

Rewriter Space::at(std::span<const Expr> indices) const {
  Rewriter rewrite(*graph_, by_trip);
  for (int axis = 0; axis < rank(); ++axis) {
    if (indices[axis]) rewrite.replace(axes_[axis].index, indices[axis]);
  }
  return rewrite;
}

void Space::pin_uniform_reads(Function& function, std::span<Contraction::Sum> sums,
                              Block& out) const {
  Rewriter pin(*graph_, by_read, [&](Expr node, const std::array<Expr, 3>& operands) {
    const bool is_uniform = node->op == Op::read && axes_of(node) == 0;
    return is_uniform ? pin_reads(function, graph_->remake(node, operands), out) : nullptr;
  });
  for (Contraction::Sum& sum : sums) sum.term = pin(sum.term);
}

Space::Slopes Space::slopes_in(std::span<const Expr> values) const {
  const auto changes = [&](Expr node) { return axes_of(node) != 0; };
  Slopes slopes;
  std::unordered_set<Expr> seen;
  for (std::vector pending(values.begin(), values.end()); !pending.empty();) {
    const Expr next = pending.back();
    pending.pop_back();
    if (!changes(next) || !seen.insert(next).second) continue;
    auto& row = slopes.emplace_back();
    for (const auto& [atom, coefficient] : analysis::decompose(*graph_, next, changes).terms) {
      const auto& [a, b, unused] = atom->inputs;
      if (const int axis = axis_of(atom); axis >= 0) {
        row[axis] = coefficient;
      } else if (const Expr gap = info(atom->op).family == Family::comparison
                                      ? graph_->without_wrapping(Op::sub, a, b)
                                      : nullptr) {
        pending.push_back(gap);
      } else {
        std::ranges::copy(atom->operands(), std::back_inserter(pending));
      }
    }
  }
  return slopes;
}

std::optional<std::int64_t> Space::ratio(const Slopes& slopes, int outer, int inner) const {
  std::optional<std::int64_t> found;
  for (const auto& row : slopes) {
    if (!row[outer] && !row[inner]) continue;
    const auto own =
        row[outer] && row[inner] ? exact_quotient(*graph_, row[outer], row[inner]) : std::nullopt;
    if (!own || (found && found != own)) return std::nullopt;
    found = own;
  }
  return found;
}

Wide Space::distance_along(Expr offset, int axis) const {
  const auto changes = [&](Expr node) { return axes_of(node) != 0; };
  Wide least = INT64_MAX;
  for (const auto& [atom, coefficient] : analysis::decompose(*graph_, offset, changes).terms) {
    if (contains(axes_of(atom), axis)) least = std::min(least, coefficient->range.magnitude());
  }
  return least;
}

}  // namespace sfjit::passes::contractions
