#include "analysis/linear.hpp"

#include "analysis/induction.hpp"

namespace sfjit::analysis {
namespace {

using ir::Op;
using ir::OpClass;
using ir::Opcode;
using ir::ValueId;

// Forms keep within these, so that they never wrap and sums of their products fit into a Wide.
constexpr Interval no_wrap{-(Wide{1} << 48), Wide{1} << 48};
constexpr std::size_t most_terms = 16, most_bounds = 16;
constexpr Wide unbounded = Wide{1} << 100;

Linear scaled(Linear a, Wide factor) {
  if (factor == 0) return {};
  for (auto& [variable, coefficient] : a.sum) coefficient *= factor;
  a.rest = a.rest * Interval::of(factor);
  return a;
}

Linear added(Linear a, const Linear& b) {
  for (const auto& [variable, coefficient] : b.sum) {
    a.sum[variable] += coefficient;
    if (a.sum[variable] == 0) a.sum.erase(variable);
  }
  a.rest = a.rest + b.rest;
  return a;
}

/// That `form` is at most 0, with the first coefficient positive so that equal sums compare equal.
Bound at_most_zero(const Linear& form) {
  if (form.sum.empty() || form.sum.begin()->second > 0)
    return {form.sum, {-unbounded, -form.rest.low}};
  return {scaled(form, -1).sum, {form.rest.low, unbounded}};
}

std::vector<Bound> joined(std::vector<Bound> a, const std::vector<Bound>& b) {
  a.insert(a.end(), b.begin(), b.end());
  a.resize(std::min(a.size(), most_bounds));
  return a;
}

bool varies_by_lane(const Sum& sum) {
  return !sum.empty() && sum.begin()->first < first_program_axis;
}

}  // namespace

Wide multiple_in(const Sum& whole, const Sum& part) {
  if (part.empty()) return 0;
  const auto coefficient = [&](Variable variable) {
    return whole.contains(variable) ? whole.at(variable) : 0;
  };
  const Wide factor = coefficient(part.begin()->first) / part.begin()->second;
  const auto agrees = [&](const auto& term) {
    return coefficient(term.first) == factor * term.second;
  };
  return std::ranges::all_of(part, agrees) ? factor : 0;
}

LinearModel::LinearModel(const ir::Kernel& kernel, const ir::Invocation& invocation)
    : kernel_(kernel), invocation_(invocation) {
  evaluate();
  // A carry's step is computed after the carry, so it takes a second walk to use it.
  for (const auto& [carry, steps] : accumulators(kernel)) {
    std::optional<Wide> total = 0;
    for (const Addend& step : steps) {
      const auto amount = constant(step.value);
      total = total && amount ? std::optional(*total + (step.subtracted ? -*amount : *amount))
                              : std::nullopt;
    }
    if (total && no_wrap.contains(*total)) carry_steps_[carry] = *total;
  }
  if (!carry_steps_.empty()) evaluate();
}

void LinearModel::evaluate() {
  const sf::Dim3& grid = invocation_.grid;
  variables_ = {{}, {}, {}, {0, grid.x - 1}, {0, grid.y - 1}, {0, grid.z - 1}};
  values_.clear();
  divisions_.clear();
  quotients_.clear();
  for (ValueId id = 0; id < kernel_.size(); ++id) values_.push_back(facts_of(id, kernel_[id]));
}

Interval LinearModel::range(const Sum& sum, const ir::Shape& shape) const {
  Interval total = Interval::of(0);
  for (const auto& [variable, coefficient] : sum) {
    const bool is_lane = variable < first_program_axis;
    const Interval own = is_lane ? Interval{0, shape.padded()[variable] - 1} : variables_[variable];
    total = total + own * Interval::of(coefficient);
  }
  return total;
}

Interval LinearModel::range(ValueId id) const {
  return range(value(id).sum, kernel_[id].type.shape) + value(id).rest;
}

std::vector<Bound> LinearModel::implied_by(ValueId mask) const {
  return mask == ir::no_value ? std::vector<Bound>() : values_[mask].if_true;
}

std::optional<Wide> LinearModel::constant(ValueId id) const {
  const Linear& form = value(id);
  return form.sum.empty() && form.rest.is_point() ? std::optional(form.rest.low) : std::nullopt;
}

Linear LinearModel::scalar_in(const Interval& range) {
  if (range.is_point() || !range.within(no_wrap)) return {{}, range};
  variables_.push_back(range);
  return {{{static_cast<Variable>(variables_.size() - 1), 1}}};
}

LinearModel::Facts LinearModel::facts_of(ValueId id, const Op& op) {
  if (op.is(OpClass::shape)) return moved(op);
  if (op.type.dtype == ir::DType::boolean) return condition(op);
  std::array<Interval, 3> operands;
  std::ranges::transform(op.operands(), operands.begin(),
                         [&](ValueId input) { return range(input); });
  Interval possible = result_interval(kernel_, op, operands);
  // A pipeline knows its constants, which may be tables of offsets. A dead lane takes the third.
  if (op.opcode == Opcode::load && kernel_.facts)
    possible = possible.meet(kernel_.facts->arguments[op.immediate].elements.hull(operands[2]));
  if (op.type.dtype != ir::DType::integer) return {{{}, possible}};

  if (auto form = linear_result(id, op); form && form->sum.size() <= most_terms) {
    const auto cannot_wrap = [](const auto& term) { return no_wrap.contains(term.second); };
    if (std::ranges::all_of(form->sum, cannot_wrap) && form->rest.within({}) &&
        (form->sum.empty() || (range(form->sum, op.type.shape) + form->rest).within(no_wrap))) {
      return {std::move(*form)};
    }
  }
  return {op.lanes() == 1 ? scalar_in(possible) : Linear{{}, possible}};
}

LinearModel::Facts LinearModel::moved(const Op& op) {
  Facts facts = values_[op.inputs[0]];
  if (op.opcode == Opcode::broadcast) return facts;
  const auto axes = ir::moved_axes(kernel_, op);
  if (!axes) return {{{}, range(op.inputs[0])}};
  const auto rename = [&](Sum& sum) {
    Sum renamed;
    for (const auto& [variable, coefficient] : sum) {
      renamed[variable < first_program_axis ? (*axes)[variable] : variable] = coefficient;
    }
    sum = std::move(renamed);
  };
  rename(facts.linear.sum);
  for (auto* bounds : {&facts.if_true, &facts.if_false}) {
    for (Bound& bound : *bounds) rename(bound.sum);
  }
  return facts;
}

LinearModel::Facts LinearModel::condition(const Op& op) const {
  const auto input = [&](int at) -> const Facts& { return values_[op.inputs[at]]; };
  const auto below = [&](int less, int more, Wide gap) -> std::vector<Bound> {
    if (kernel_[op.inputs[0]].type.dtype != ir::DType::integer) return {};
    return {at_most_zero(
        added(added(input(less).linear, {{}, Interval::of(gap)}), scaled(input(more).linear, -1)))};
  };
  switch (op.opcode) {
    case Opcode::lt: return {{}, below(0, 1, 1), below(1, 0, 0)};
    case Opcode::le: return {{}, below(0, 1, 0), below(1, 0, 1)};
    case Opcode::gt: return {{}, below(1, 0, 1), below(0, 1, 0)};
    case Opcode::ge: return {{}, below(1, 0, 0), below(0, 1, 1)};
    case Opcode::eq: return {{}, joined(below(0, 1, 0), below(1, 0, 0)), {}};
    case Opcode::ne: return {{}, {}, joined(below(0, 1, 0), below(1, 0, 0))};
    case Opcode::bit_and: return {{}, joined(input(0).if_true, input(1).if_true), {}};
    case Opcode::bit_or: return {{}, {}, joined(input(0).if_false, input(1).if_false)};
    case Opcode::bit_not: return {{}, input(0).if_false, input(0).if_true};
    default: return {};
  }
}

std::optional<Linear> LinearModel::divided(const Op& op, Wide divisor, bool remainder) {
  const Linear& dividend = value(op.inputs[0]);
  const Interval whole = range(op.inputs[0]);
  if (divisor <= 0 || varies_by_lane(dividend.sum) || !dividend.rest.is_point() ||
      !whole.within(no_wrap)) {
    return std::nullopt;
  }
  if (divisor == 1) return remainder ? Linear() : dividend;
  const auto floor = [&](Wide x) { return (x - (x % divisor + divisor) % divisor) / divisor; };
  const Interval quotient{floor(whole.low), floor(whole.high)};
  if (quotient.is_point()) {
    return remainder ? added(dividend, {{}, Interval::of(-quotient.low * divisor)})
                     : Linear{{}, quotient};
  }
  if (!no_wrap.contains(divisor)) return std::nullopt;
  const auto [entry, is_new] = quotients_.try_emplace({dividend.sum, dividend.rest.low, divisor});
  auto& [q, r] = entry->second;
  if (is_new) {
    q = scalar_in(quotient);
    r = scalar_in({0, divisor - 1});
    divisions_.push_back({dividend.sum, q.sum.begin()->first, r.sum.begin()->first});
  }
  return remainder ? r : q;
}

std::optional<Linear> LinearModel::carried(ValueId id, const Op& op) const {
  const auto step = carry_steps_.find(id);
  if (step == carry_steps_.end()) return std::nullopt;
  return added(value(op.inputs[0]), scaled(trips_.at(latest_loop_).number, step->second));
}

std::optional<Linear> LinearModel::linear_result(ValueId id, const Op& op) {
  const auto input = [&](int at) -> const Linear& { return value(op.inputs[at]); };
  std::optional<Wide> second;
  if (op.info().arity() == 2) second = constant(op.inputs[1]);
  switch (op.opcode) {
    case Opcode::parameter:
      return Linear{{}, Interval::of(invocation_.arguments[op.immediate].value)};
    case Opcode::program_id: {
      const Variable axis = first_program_axis + static_cast<Variable>(op.immediate);
      return variables_[axis].is_point() ? Linear() : Linear{{{axis, 1}}};
    }
    case Opcode::num_programs:
      return Linear{{}, Interval::of(variables_[first_program_axis + op.immediate].high + 1)};
    case Opcode::arange:
      return Linear{op.lanes() > 1 ? Sum{{2, 1}} : Sum(), Interval::of(op.immediate)};
    case Opcode::add: return added(input(0), input(1));
    case Opcode::sub: return added(input(0), scaled(input(1), -1));
    case Opcode::neg: return scaled(input(0), -1);
    case Opcode::mul:
      if (second) return scaled(input(0), *second);
      if (const auto first = constant(op.inputs[0])) return scaled(input(1), *first);
      return std::nullopt;
    case Opcode::shl:
    case Opcode::shr:
      if (!second || !Interval{0, 63}.contains(*second)) return std::nullopt;
      return op.opcode == Opcode::shl ? scaled(input(0), Wide{1} << *second)
                                      : divided(op, Wide{1} << *second, false);
    case Opcode::floordiv:
    case Opcode::mod: return divided(op, second.value_or(0), op.opcode == Opcode::mod);
    case Opcode::bit_and: {
      const Wide modulus = second.value_or(-1) + 1;
      return divided(op, (modulus & (modulus - 1)) == 0 ? modulus : 0, true);
    }
    case Opcode::loop: {
      const Linear length = added(input(1), scaled(input(0), -1));
      const Wide count = std::max<Wide>((range(length.sum, {}) + length.rest).high, 0);
      latest_loop_ = id;
      trips_[id] = {count, scalar_in({0, std::max<Wide>(count - 1, 0)})};
      return added(input(0), trips_[id].number);
    }
    case Opcode::carry: return carried(id, op);
    default: return std::nullopt;
  }
}

}  // namespace sfjit::analysis
