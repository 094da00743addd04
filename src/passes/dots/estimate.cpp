#include "passes/dots/estimate.hpp"

#include <cmath>

#include "passes/dots/handover.hpp"
#include "passes/dots/operands.hpp"

namespace sfjit::passes::dots {

using namespace loops;
using namespace contractions;

Estimate::Estimate(const Function& function, const Space& space, const Task& task)
    : target_(function.target), space_(space), task_(task) {
  std::vector<Expr> uses;
  for (const Statement& statement : task.epilogue)
    std::ranges::copy(uses_of(statement), std::back_inserter(uses));
  epilogue_cost_ = static_cast<double>(nodes_under(uses, by_data).size() + task.epilogue.size());
  const auto is_of_codes = [](const Contraction::Sum& sum) {
    return element_for(sum.result->range) == Element::i16;
  };
  if (target_.has(predicates) && task.outputs > 0)
    handed_over_ = std::ssize(dots::handed_over(task));
  lanes_ = target_.lanes / (std::ranges::all_of(task.sums, is_of_codes) ? 1 : 2);
}

double Estimate::share_of_loads(const Plan& plan, int axis) const {
  const double size = plan.block[axis];
  if (plan.method == Method::scalars) return std::ceil(size / 2) / size;
  if (plan.spacing == 1) return 1;
  const double each_step = size * static_cast<double>(plan.terms.size());
  const double all = std::ceil(points_of(space_, set_of(plan.run)) / plan.spacing);
  const double steps = all * each_step <= plan.most_unrolled
                           ? all
                           : std::max(std::floor(plan.most_unrolled / 2.0 / each_step), 1.0);
  return (steps + size - 1) / (steps * size);
}

double Estimate::steps_of(const Plan& plan) const {
  const int width = plan.method == Method::dots        ? target_.dot_lanes()
                    : plan.method == Method::reduction ? lanes_
                                                       : 1;
  const AxisSet run = set_of(plan.run);
  return points_of(space_, space_.summed_axes() & ~run) * std::ceil(points_of(space_, run) / width);
}

double Estimate::blocks_of(const Plan& plan, std::optional<int> along) const {
  constexpr double alone = 0.6;  // of a block, for an output that is left over
  double blocks = 1;
  for (int axis = 0; axis < space_.outputs(); ++axis) {
    const double chunk = plan.chunk[axis], size = plan.block[axis];
    const double rest = space_[axis].is_fixed() ? std::fmod(chunk, size) : (size - 1) / 2;
    const bool is_in_lanes = plan.method == Method::lanes && along == axis;
    blocks *= space_[axis].extent / chunk *
              (is_in_lanes ? std::ceil(chunk / lanes_) : (chunk - rest) / size + rest * alone);
  }
  return blocks;
}

double Estimate::epilogue_cost(const Plan& plan, bool hands_over) const {
  if (!hands_over) return epilogue_cost_;
  const double row = std::ranges::max(plan.chunk), vectors = std::ceil(row / (target_.lanes / 2.0));
  return 2 * static_cast<double>(handed_over_) +
         (vectors * (epilogue_cost_ + 1) + 2 * each_trip) / row;
}

double Estimate::overhead_of(const Plan& plan, std::ptrdiff_t operands) const {
  const double steps = steps_of(plan),
               each_step = static_cast<double>(plan.terms.size()) * plan.block_size();
  const bool is_unrolled =
      space_.is_fixed(space_.summed_axes()) && steps * each_step <= plan.most_unrolled;
  const bool is_vector = plan.method == Method::lanes || plan.method == Method::reduction;
  const double each_term = task_.sums[0].op != Op::add && !is_vector ? 3
                           : plan.method == Method::lanes            ? 1.5
                                                                     : 1;
  double cost = steps * each_step * each_term +
                plan.block_size() * epilogue_cost(plan, plan.hands_over) + each_trip;
  if (plan.spacing > 1) cost += 2 * each_trip / plan.spacing;

  const double runs = points_of(space_, space_.summed_axes() & ~set_of(plan.run));
  // Each load of a run's last vector takes a mask.
  if (plan.method == Method::dots && target_.has(predicates) &&
      std::fmod(points_of(space_, set_of(plan.run)), target_.lanes) != 0)
    cost += runs * (plan.block_size() + 2);
  if (plan.method == Method::reduction) return cost + (steps + 3 * runs) * each_trip;
  if (!is_unrolled) {
    const bool has_inner_loop =
        !space_.is_fixed(set_of(plan.run)) || steps / runs * each_step > plan.most_unrolled;
    cost += each_trip * (runs + 2) +
            (has_inner_loop ? each_trip * (runs + steps * std::min(1.0, each_step / 16)) : 0);
  }
  if (plan.method == Method::lanes) return cost;

  // Each operand takes a pointer, and unless it is in vectors, a register for its value.
  const bool has_vectors = plan.method == Method::dots && target_.has(predicates);
  std::ptrdiff_t registers = operands * (has_vectors ? 1 : 2) + (is_unrolled ? 0 : 1);
  for (int sum = 0; sum < std::ssize(task_.sums); ++sum)
    registers += plan.block_size() * registers_for(task_.sums[sum], sum, plan.terms);
  if (std::ranges::count(plan.block, 2) == 2 && !has_vectors) ++registers;
  if (plan.spacing > 1 && !has_vectors) registers += plan.block_size() - 1;
  constexpr std::ptrdiff_t scalar_registers = 14;
  return cost +
         steps * static_cast<double>(std::max<std::ptrdiff_t>(registers - scalar_registers, 0));
}

}  // namespace sfjit::passes::dots
