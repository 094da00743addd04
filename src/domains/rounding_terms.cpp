#include "domains/rounding_terms.hpp"

#include <algorithm>

namespace sfjit::domains {

using ir::Opcode;
using ir::ValueId;

RoundingFinder::RoundingFinder(const ir::Kernel& kernel, const IntValues& values,
                               std::span<const Cut> cuts, const std::vector<bool>& is_real)
    : kernel_(kernel),
      values_(values),
      cuts_(cuts),
      is_real_(is_real),
      yielded_(kernel.ops.size()),
      has_terms_(kernel.ops.size()) {
  for (ValueId id = 0; id < kernel.size(); ++id) {
    if (kernel[id].opcode == Opcode::yield) yielded_[kernel[id].inputs[0]] = values.operand(id, 1);
    if (kernel[id].type.dtype != ir::DType::integer) continue;
    has_terms_[id] = may_round(id) ||
                     std::ranges::any_of(parts_of({id, 1, false}),
                                         [&](const Term& part) { return has_terms_[part.value]; });
  }
}

bool RoundingFinder::may_round(ValueId value) const {
  const Cut& cut = cuts_[value];
  const bool is_half = cut.kind == Cut::Kind::quotient && std::ranges::max(cut.divisor) == 2;
  return values_.uniform(value) != 0 &&
         (!is_real_[value] || is_half || kernel_[value].is_load() ||
          cut.kind == Cut::Kind::remainder || cut.kind == Cut::Kind::bits);
}

std::vector<RoundingFinder::Term> RoundingFinder::parts_of(const Term& sum) const {
  const auto part = [&](int at, int sign = 1) {
    return Term{values_.operand(sum.value, at), sum.sign * sign, sum.is_conditional};
  };
  const ir::Op& op = kernel_[sum.value];
  if (values_.uniform(sum.value) || cuts_[sum.value].kind != Cut::Kind::none) return {};
  switch (op.opcode) {
    case Opcode::add: return {part(0), part(1)};
    case Opcode::sub: return {part(0), part(1, -1)};
    case Opcode::dot: return {part(2)};
    case Opcode::carry: return {part(0)};
    case Opcode::result: return {{yielded_[op.inputs[0]], sum.sign, sum.is_conditional}};
    case Opcode::where:
    case Opcode::minimum:
    case Opcode::maximum: break;
    default: return {};
  }
  std::vector<Term> choices;
  for (const ValueId choice : op.operands()) {
    if (is_real_[choice]) choices.push_back({values_.number(choice), sum.sign, true});
  }
  return choices;
}

std::vector<RoundingFinder::Term> RoundingFinder::terms_of(ValueId dividend) const {
  // Sums may share their parts, and so have more terms than the kernel has ops.
  constexpr int most_visited = 1 << 14;
  std::vector<Term> terms, pending{{dividend, 1, false}};
  for (int visited = 0; !pending.empty() && visited < most_visited; ++visited) {
    const Term term = pending.back();
    pending.pop_back();
    if (!has_terms_[term.value]) continue;
    const std::vector<Term> parts = parts_of(term);
    if (parts.empty() && term.value != dividend) terms.push_back(term);
    pending.insert(pending.end(), parts.begin(), parts.end());
  }
  return terms;
}

RoundingTerms RoundingFinder::of(const Cut& cut) const {
  const Samples& divisor = cut.divisor;
  const bool is_fixed = std::ranges::min(divisor) == std::ranges::max(divisor);
  // Of the constants: all of them, and those that are too small to show in the quotient.
  Wide total = 0, small = 0;
  bool has_conditional_offset = false;
  std::vector<Term> varying;
  for (const Term& term : terms_of(cut.dividend)) {
    const auto constant = values_.uniform(term.value);
    const Wide value = Wide{term.sign} * constant.value_or(0);
    const bool is_small = Interval::of(value).magnitude() < divisor[0] && is_fixed;
    if (!constant) {
      varying.push_back(term);
    } else if (term.is_conditional) {
      has_conditional_offset = has_conditional_offset || is_small;
    } else {
      total += value;
      small += is_small ? value : 0;
    }
  }

  const auto rounding_with = [&](const Samples& more, int sign) {
    const auto is = [&](Wide constant, auto offset_for) {
      return in_all_trials(divisor, [&](std::size_t trial) {
        return constant + Wide{sign} * more[trial] == offset_for(divisor[trial]);
      });
    };
    if (is(small, [](std::int64_t size) { return size / 2; })) return Rounding::nearest;
    return is(total, [](std::int64_t size) { return size - 1; }) ? Rounding::upward
                                                                 : Rounding::downward;
  };
  RoundingTerms found{rounding_with({}, 1), {}, {}};
  for (const Term& term : varying) {
    if (kernel_[term.value].is_load()) {
      if (term.sign > 0 && !term.is_conditional) found.loaded.push_back(term.value);
      continue;
    }
    const Rounding rounding = rounding_with(values_.samples(term.value), term.sign);
    if (rounding != Rounding::downward && found.rounding == Rounding::downward &&
        !term.is_conditional && values_.follows_from(term.value, cut.by)) {
      found.rounding = rounding;
    } else {
      found.suspects.push_back(term.value);
    }
  }
  // The host may have added the half to a bias. With a small divisor, that is more likely chance.
  constexpr std::int64_t least_telling = 16;
  const bool may_hide_half = is_fixed && divisor[0] >= least_telling &&
                             Interval::of(total % divisor[0]).magnitude() == divisor[0] / 2;
  if (has_conditional_offset ||
      (found.rounding == Rounding::downward && (small != 0 || may_hide_half)))
    found.rounding = Rounding::unknown;
  return found;
}

}  // namespace sfjit::domains
