#include "passes/dots/plan.hpp"

namespace sfjit::passes::dots {

using namespace loops;
using namespace contractions;

std::vector<Term> terms_of(Graph& graph, const Task& task, bool is_narrowed) {
  std::vector<Term> terms;
  for (int sum = 0; sum < std::ssize(task.sums); ++sum) {
    for (const Product& whole : products_of(graph, task.sums[sum])) {
      for (const Product& part :
           is_narrowed ? as_narrow_products(graph, whole) : std::vector{whole})
        terms.push_back({part, sum});
    }
  }
  return terms;
}

Plan plain_plan(Graph& graph, const Task& task) {
  Plan plan{.terms = terms_of(graph, task, /*is_narrowed=*/false),
            .run = {static_cast<int>(task.axes.size()) - 1}};
  for (int axis = 0; axis < task.outputs; ++axis) plan.chunk[axis] = task.axes[axis].extent;
  return plan;
}

std::ptrdiff_t registers_for(const Contraction::Sum& sum, int number, std::span<const Term> terms) {
  const auto has = [&](bool is_subtracted) {
    return std::ranges::any_of(terms, [&](const Term& term) {
      return term.sum == number && term.is_subtracted == is_subtracted;
    });
  };
  const Interval& range = sum.result->range;
  if (has(true) && has(false)) return 4;
  return element_for(has(true) ? -range : range) <= Element::i32 ? 1 : 2;
}

double points_of(const Space& space, AxisSet axes) {
  double points = 1;
  for (int axis = 0; axis < space.rank(); ++axis)
    points *= contains(axes, axis) ? space[axis].extent : 1;
  return points;
}

}  // namespace sfjit::passes::dots
