#include "domains/cuts.hpp"

#include <algorithm>
#include <bit>

#include "support/wrapping.hpp"

namespace sfjit::domains {
namespace {

using ir::Opcode;
using ir::ValueId;
using Kind = Cut::Kind;

class CutFinder {
 public:
  CutFinder(const ir::Kernel& kernel, const IntValues& values)
      : kernel_(kernel), values_(values), cuts_(kernel.ops.size()), slices_(kernel.ops.size()) {}

  std::vector<Cut> run() && {
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      if (kernel_[id].type.dtype == ir::DType::integer) cuts_[id] = recognise(id);
      place(id);
    }
    return std::move(cuts_);
  }

 private:
  /// A value as some bits of another, as in Cut.
  struct Slice {
    ValueId root;
    double low = 1, high = HUGE_VAL;
  };

  Cut recognise(ValueId id) const {
    switch (kernel_[id].opcode) {
      case Opcode::shr:
        if (const auto field = as_signed_field(id)) return *field;
        [[fallthrough]];
      case Opcode::floordiv: return as_division(id, Kind::quotient);
      case Opcode::mod: return as_division(id, Kind::remainder);
      case Opcode::bit_and: return as_mask(id);
      case Opcode::bit_or:
      case Opcode::bit_xor:
        return {Kind::bits, values_.operand(id, values_.uniform(values_.operand(id, 0)) ? 1 : 0)};
      case Opcode::sub: return as_subtraction(values_.operand(id, 0), values_.operand(id, 1));
      default: return {};
    }
  }

  Cut as_division(ValueId id, Kind kind) const {
    return {kind, values_.operand(id, 0), values_.factor(id), values_.operand(id, 1)};
  }

  /// A shift to the top of the int and back.
  std::optional<Cut> as_signed_field(ValueId id) const {
    const ValueId raised = values_.operand(id, 0);
    if (kernel_[raised].opcode != Opcode::shl) return std::nullopt;
    const auto up = values_.uniform(values_.operand(raised, 1)),
               down = values_.uniform(values_.operand(id, 1));
    if (!up || !down || *up < 32 || *down < *up || *down > 63) return std::nullopt;
    Cut field{Kind::bits, values_.operand(raised, 0)};
    field.divisor.fill(std::int64_t{1} << (64 - *up));
    return field;
  }

  Cut as_mask(ValueId id) const {
    for (const int at : {1, 0}) {
      const Samples& mask = values_.samples(values_.operand(id, at));
      for (const Kind kind : {Kind::remainder, Kind::truncation}) {
        Cut cut{kind, values_.operand(id, 1 - at), {}, values_.operand(id, at)};
        std::ranges::transform(mask, cut.divisor.begin(), [&](std::int64_t bits) {
          return kind == Kind::remainder ? wrapping_add(bits, 1) : wrapping_sub(0, bits);
        });
        const auto is_power_of_two = [&](std::size_t trial) {
          return std::has_single_bit(static_cast<std::uint64_t>(cut.divisor[trial]));
        };
        if (in_all_trials(cut.divisor, is_power_of_two)) return cut;
      }
    }
    return {Kind::bits, values_.operand(id, values_.uniform(values_.operand(id, 0)) ? 1 : 0)};
  }

  Cut as_subtraction(ValueId left, ValueId right) const {
    if (const Cut& rest = cuts_[right]; rest.kind == Kind::remainder && rest.dividend == left)
      return {Kind::truncation, left, rest.divisor, rest.by, right};
    for (const auto& [whole, part] : {std::pair(left, right), std::pair(right, left)}) {
      if (const ValueId cut = high_side_in(part, whole); cut != ir::no_value)
        return {Kind::difference, cuts_[cut].dividend, cuts_[cut].divisor, cuts_[cut].by, cut};
    }
    return {};
  }

  /// The cut by which `part` is `whole` rounded to a multiple of something, if it is that.
  ValueId high_side_in(ValueId part, ValueId whole) const {
    if (cuts_[part].kind == Kind::truncation && gain(cuts_[part].dividend, whole) == 1) return part;
    const Opcode opcode = kernel_[part].opcode;
    if (opcode != Opcode::mul && opcode != Opcode::shl) return ir::no_value;
    for (int at = 0; at < (opcode == Opcode::mul ? 2 : 1); ++at) {
      const ValueId quotient = unclamped(values_.operand(part, at));
      const Cut& cut = cuts_[quotient];
      const Samples step =
          at == 0 ? values_.factor(part) : values_.samples(values_.operand(part, 0));
      // A division may be a product with a rounded reciprocal.
      const auto is_undone = [&](std::size_t trial) {
        const double overall = gain(cut.dividend, whole) * static_cast<double>(step[trial]) /
                               static_cast<double>(cut.divisor[trial]);
        return std::abs(overall - 1) < 0.01;
      };
      if (cut.kind == Kind::quotient && in_all_trials(cut.divisor, is_undone)) return quotient;
    }
    return ir::no_value;
  }

  /// An index is often held within its table before its fraction is taken.
  ValueId unclamped(ValueId id) const {
    while (kernel_[id].opcode == Opcode::minimum || kernel_[id].opcode == Opcode::maximum) {
      const ValueId left = values_.operand(id, 0), right = values_.operand(id, 1);
      if (!values_.uniform(left) && !values_.uniform(right)) break;
      id = values_.uniform(left) ? right : left;
    }
    return id;
  }

  /// The `a` of `value = a * base + b`, or 0.
  double gain(ValueId value, ValueId base, int depth = 3) const {
    const Opcode opcode = kernel_[value].opcode;
    if (value == base) return 1;
    if (depth == 0 || (opcode != Opcode::add && opcode != Opcode::mul)) return 0;
    for (const int at : {0, 1}) {
      const double inner = gain(values_.operand(value, at), base, depth - 1);
      const auto other = values_.uniform(values_.operand(value, 1 - at));
      if (inner != 0)
        return opcode == Opcode::add ? inner : inner * static_cast<double>(other.value_or(0));
    }
    return 0;
  }

  void place(ValueId id) {
    slices_[id] = {id};
    Cut& cut = cuts_[id];
    if (kernel_[id].opcode == Opcode::shl && values_.uniform(values_.operand(id, 1)) &&
        values_.factor(id)[0] > 0) {
      slices_[id] = slices_[values_.operand(id, 0)];
      slices_[id].low /= static_cast<double>(values_.factor(id)[0]);
    }
    if (cut.kind == Kind::none) return;
    const Slice from = slices_[cut.dividend];
    cut.root = from.root;
    cut.low = from.low;
    cut.high = from.high;
    cut.weight =
        from.low * static_cast<double>(std::max<std::int64_t>(std::ranges::max(cut.divisor), 1));
    if (cut.kind == Kind::quotient) slices_[id] = {from.root, cut.weight, from.high};
    if (cut.kind == Kind::remainder)
      slices_[id] = {from.root, from.low, std::min(from.high, cut.weight)};
  }

  const ir::Kernel& kernel_;
  const IntValues& values_;
  std::vector<Cut> cuts_;
  std::vector<Slice> slices_;
};

}  // namespace

std::vector<Cut> find_cuts(const ir::Kernel& kernel, const IntValues& values) {
  return CutFinder(kernel, values).run();
}

}  // namespace sfjit::domains
