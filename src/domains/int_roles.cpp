#include "domains/int_roles.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "domains/int_uses.hpp"

namespace sfjit::domains {

using ir::DType;
using ir::Op;
using ir::Opcode;
using ir::ValueId;
using Role = IntRole::Kind;

class IntRoles::Finder {
 public:
  Finder(const ir::Kernel& kernel, const ir::Invocation& launch, IntRoles& found)
      : kernel_(kernel),
        values_(kernel, launch),
        cuts_(find_cuts(kernel, values_)),
        uses_(kernel, values_, cuts_),
        is_real_(kernel.ops.size()),
        found_(found) {}

  void run() {
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      if (cuts_[id].kind != Cut::Kind::none) cuts_by_word_[word_of(cuts_[id])].push_back(id);
    }
    find_reals();
    const RoundingFinder rounding(kernel_, values_, cuts_, is_real_);
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      IntRole& role = found_.roles_[id];
      role.is_real = is_real_[id];
      role.has_coefficient = has_coefficient(id);
      const Cut& cut = cuts_[id];
      if (!role.is_real || cut.kind == Cut::Kind::none) continue;
      // A subtraction gets its twin from the cut that it subtracts.
      if (cut.subtracted != ir::no_value) continue;
      role.cut = cut.kind;
      role.dividend_is_second =
          kernel_[id].opcode == Opcode::bit_and && values_.operand(id, 0) != cut.dividend;
      if (cut.kind == Cut::Kind::bits) {
        classify_bits(id, role);
      } else if (cut.kind == Cut::Kind::remainder) {
        classify_remainder(id, role, rounding);
      } else {
        classify_high_side(id, role, rounding);
      }
    }
  }

 private:
  /// Ints from one buffer are taken to have one layout, wherever in it they lie.
  std::pair<Opcode, std::int64_t> word_of(const Cut& cut) const {
    const Op& root = kernel_[cut.root];
    return root.is_load() ? std::pair(root.opcode, root.immediate)
                          : std::pair(Opcode::constant, std::int64_t{cut.root});
  }

  /// The other cuts of the same word that pass a test.
  template <class Test>
  std::vector<ValueId> siblings(ValueId id, Test test) const {
    // An unrolled loop cuts one buffer's ints many times, and its neighbours tell as much as all.
    constexpr std::ptrdiff_t reach = 256;
    const std::vector<ValueId>& all = cuts_by_word_.at(word_of(cuts_[id]));
    const auto own = std::ranges::lower_bound(all, id);
    std::vector<ValueId> found;
    std::copy_if(own - std::min(reach, own - all.begin()), own + std::min(reach, all.end() - own),
                 std::back_inserter(found),
                 [&](ValueId other) { return other != id && test(other); });
    return found;
  }

  std::vector<ValueId> at_same_place(ValueId id) const {
    return siblings(id, [&](ValueId other) {
      return cuts_[other].root == cuts_[id].root && cuts_[other].weight == cuts_[id].weight;
    });
  }

  /// Those of them that keep the other side.
  std::vector<ValueId> partners(ValueId id) const {
    std::vector<ValueId> found = at_same_place(id);
    std::erase_if(found, [&](ValueId other) {
      return cuts_[id].keeps_high_side() ? !cuts_[other].keeps_low_side()
                                         : !cuts_[other].keeps_high_side();
    });
    return found;
  }

  /// Whether the bits that a quotient drops are taken elsewhere, and may be a field of their own.
  bool has_field_below(ValueId id) const {
    const Cut& own = cuts_[id];
    const auto is_field = [&](ValueId other) {
      const Cut& cut = cuts_[other];
      if (cut.keeps_high_side() || cut.low >= own.weight || cut.weight >= own.high ||
          uses_.is_fraction(other))
        return false;
      if (cut.root != own.root) return uses_.has(other, as_data);
      return uses_.has(other, as_data | in_comparison | toward_index) &&
             !(cut.weight == own.weight && uses_.is_fed_back(other));
    };
    return !siblings(id, is_field).empty();
  }

  bool is_index(ValueId id) const {
    return !uses_.has(id, as_data) || (uses_.has(id, as_index) && !partners(id).empty());
  }

  /// Whether ints that come from no data are a signal from this op on, as an oscillator's are.
  bool starts_signal(ValueId id) const {
    const Cut& cut = cuts_[id];
    if (values_.uniform(id)) return false;
    if (uses_.is_fraction(id)) return uses_.has(id, as_factor);
    if (cut.kind != Cut::Kind::quotient || is_index(id)) return false;
    return uses_.has(id, as_sf16 | as_position) || is_product(cut.dividend);
  }

  bool is_product(ValueId id, int depth = 2) const {
    const Op& op = kernel_[id];
    if (op.opcode == Opcode::mul)
      return !values_.uniform(op.inputs[0]) && !values_.uniform(op.inputs[1]);
    const auto is_in_term = [&](ValueId term) {
      return is_product(values_.number(term), depth - 1);
    };
    return depth > 0 && (op.opcode == Opcode::add || op.opcode == Opcode::sub) &&
           std::ranges::any_of(op.operands(), is_in_term);
  }

  bool has_real_operand(const Op& op) const {
    switch (op.opcode) {
      case Opcode::bit_length:
      case Opcode::argmax:
      case Opcode::argmin:
      case Opcode::loop: return false;
      case Opcode::shl:
      case Opcode::shr:
      case Opcode::mod: return is_real_[op.inputs[0]];
      default:
        return std::ranges::any_of(op.operands(), [&](ValueId use) { return is_real_[use]; });
    }
  }

  void find_reals() {
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (ValueId id = 0; id < kernel_.size(); ++id) {
        const Op& op = kernel_[id];
        if (op.opcode == Opcode::yield && is_real_[op.inputs[1]] && !is_real_[op.inputs[0]])
          has_grown = is_real_[op.inputs[0]] = true;
        // A twin of an offset or a count decides what is loaded or shifted.
        const bool is_shifted = (op.opcode == Opcode::shl || op.opcode == Opcode::shr) &&
                                cuts_[values_.operand(id, 1)].kind != Cut::Kind::none &&
                                is_real_[op.inputs[1]];
        is_real_[id] = is_real_[id] || op.type.dtype == DType::sf16 || op.is(ir::OpClass::access) ||
                       (op.type.dtype == DType::integer &&
                        (has_real_operand(op) || is_shifted || starts_signal(id)));
      }
    }
  }

  void make_split(ValueId id, IntRole& role) {
    std::vector<ValueId> indices = at_same_place(id);
    indices.push_back(id);
    std::erase_if(indices, [&](ValueId cut) { return !uses_.has(cut, toward_index); });
    role.kind = indices.empty() ? Role::split : Role::split_twin;
    if (indices.empty()) return;
    const ValueId first = std::ranges::min(indices);
    const Cut& index = cuts_[first];
    if (index.kind == Cut::Kind::quotient && index.dividend == cuts_[id].dividend &&
        !partners(first).empty())
      found_.interpolations_.emplace_back(first, id);
    // Comparisons follow the exact run, so an index must not part from them.
    if (uses_.has(cuts_[id].dividend, in_branch)) role.ambiguity = Ambiguity::quadrant;
  }

  static void make_ambiguous(IntRole& role, Ambiguity cause) {
    role.kind = Role::ambiguous;
    role.ambiguity = cause;
  }

  void classify_bits(ValueId id, IntRole& role) const {
    role.kind = Role::bits;
    role.ambiguity = Ambiguity::bits;
    // A mask of high bits that is not shifted down may be there to round.
    const auto mask = values_.uniform(kernel_[id].inputs[1]);
    if (kernel_[id].opcode == Opcode::bit_and && mask && *mask % 2 == 0 &&
        !std::has_single_bit(static_cast<std::uint64_t>(*mask)) && uses_.has(id, as_data) &&
        !uses_.has(id, as_multiple | as_bits))
      make_ambiguous(role, Ambiguity::field);
    // A field of a loaded int is as exact as that int, though the shift up has wrapped.
    if (kernel_[id].opcode == Opcode::shr) {
      role.is_real = !kernel_[cuts_[id].root].is_load();
      role.cut = Cut::Kind::quotient;
      make_ambiguous(role, Ambiguity::field);
    }
  }

  void classify_remainder(ValueId id, IntRole& role, const RoundingFinder& rounding) {
    const std::vector<ValueId> quotients = partners(id);
    const auto is_real_quotient = [&](ValueId each) {
      return !is_index(each) && !uses_.has(each, as_multiple | as_bits);
    };
    // `i - i % k` is such a partner too, and drops just what this gives.
    const auto subtracts_this = [&](ValueId each) {
      return cuts_[each].subtracted == values_.number(id);
    };
    if (std::ranges::none_of(quotients, is_real_quotient)) {
      make_split(id, role);
    } else if (uses_.is_fed_back(id) ||
               (std::ranges::any_of(quotients, subtracts_this) && !uses_.has(id, as_data))) {
      role.kind = Role::leftover;
      role.rounding = rounding.of(cuts_[id]).rounding;
    } else {
      make_ambiguous(role, Ambiguity::field);
    }
  }

  /// A quotient or a truncation.
  void classify_high_side(ValueId id, IntRole& role, const RoundingFinder& rounding) {
    const Cut& cut = cuts_[id];
    if (is_index(id) || uses_.has(id, as_multiple)) return make_split(id, role);
    if (uses_.has(id, as_index)) return make_ambiguous(role, Ambiguity::index_and_value);
    if (uses_.has(id, as_bits) && !uses_.has(id, as_position)) {
      return kernel_[cut.root].is_load() && cut.kind == Cut::Kind::quotient
                 ? make_split(id, role)
                 : make_ambiguous(role, Ambiguity::field);
    }
    if (has_field_below(id)) return make_ambiguous(role, Ambiguity::field);
    if (!has_real_operand(kernel_[id]) && !uses_.has(id, as_position) && !is_product(cut.dividend))
      return make_ambiguous(role, Ambiguity::counter);
    RoundingTerms terms = rounding.of(cut);
    if (terms.rounding == Rounding::unknown) return make_ambiguous(role, Ambiguity::offset);
    role.rounding = terms.rounding;
    std::erase_if(terms.suspects, [&](ValueId term) {
      return cuts_[term].keeps_low_side() && (uses_.is_fraction(term) || uses_.is_fed_back(term));
    });
    if (!partners(id).empty()) terms.loaded.clear();  // which would not follow a revision
    // Of a count of 63 there is no sample.
    const std::int64_t divisor = std::ranges::max(cut.divisor);
    const bool varies = cut.kind == Cut::Kind::quotient && !values_.uniform(cut.by);
    found_.provisional_.push_back({id, Interval::of(divisor > 0 ? divisor : INT64_MAX),
                                   std::move(terms), varies ? cut.by : ir::no_value,
                                   kernel_[id].opcode == Opcode::shr,
                                   kernel_[cut.dividend].is_load() && uses_.has(id, as_factor)});
  }

  bool has_coefficient(ValueId id) const {
    const Op& op = kernel_[id];
    if (op.type.dtype != DType::integer || !is_real_[id] || !uses_.has(id, as_data)) return false;
    if (op.opcode == Opcode::table_load) return !kernel_.tables[op.immediate]->has_reals();
    constexpr std::array arithmetic{Opcode::add, Opcode::sub, Opcode::mul, Opcode::dot,
                                    Opcode::floordiv};
    if (std::ranges::count(arithmetic, op.opcode) == 0) return false;
    return std::ranges::any_of(op.operands(), [&](ValueId operand) {
      const auto constant = values_.uniform(operand);
      const auto size = static_cast<std::uint64_t>(Interval::of(constant.value_or(0)).magnitude());
      return !is_real_[operand] && !has_twin(operand) && !(constant && std::popcount(size) <= 1);
    });
  }

  /// A literal of sf.fixed, or the factor of sf.scale.
  bool has_twin(ValueId id) const {
    while (kernel_[id].is(ir::OpClass::shape)) id = kernel_[id].inputs[0];
    return kernel_[id].rounded_off.has_value();
  }

  const ir::Kernel& kernel_;
  const IntValues values_;
  const std::vector<Cut> cuts_;
  const IntUses uses_;
  std::vector<bool> is_real_;
  std::map<std::pair<Opcode, std::int64_t>, std::vector<ValueId>> cuts_by_word_;
  IntRoles& found_;
};

IntRoles::IntRoles(const ir::Kernel& kernel, const ir::Invocation& launch)
    : roles_(kernel.ops.size()) {
  Finder(kernel, launch, *this).run();
}

Interval IntRoles::Provisional::divisors_in(std::span<const Seen> seen) const {
  if (by == ir::no_value || seen[by].exact.empty()) return divisors;
  const Interval& range = seen[by].exact;
  const auto power = [](Wide count) { return Wide{1} << std::clamp<Wide>(count, 0, 63); };
  return is_shift ? Interval{power(range.low), power(range.high)} : range;
}

bool IntRoles::revise(std::span<const Seen> seen) {
  bool has_changed = false;
  for (const Provisional& each : std::exchange(provisional_, {})) {
    const Interval divisors = each.divisors_in(seen);
    const auto is_half = [&](ValueId term) {
      const Interval& range = seen[term].exact;
      return range.high > 0 && range.low == divisors.low / 2 && range.high == divisors.high / 2;
    };
    const auto is_below_divisor = [&](ValueId term) {
      const Interval& range = seen[term].exact;
      return !range.empty() && range.magnitude() > 0 && range.magnitude() < divisors.magnitude();
    };
    IntRole& role = roles_[each.quotient];
    if (role.rounding == Rounding::downward && std::ranges::any_of(each.terms.loaded, is_half)) {
      role.rounding = Rounding::nearest;
      has_changed = true;
    }
    const auto floors_into = [&](const Interval& limits) {
      const Interval& range = seen[each.quotient].exact;
      return role.cut == Cut::Kind::quotient && role.rounding == Rounding::downward &&
             !range.empty() && range.within(limits);
    };
    if (floors_into({-1, 0})) {
      role.ambiguity = Ambiguity::sign;
    } else if (each.is_loaded_factor && floors_into({INT8_MIN, UINT8_MAX})) {
      role.ambiguity = Ambiguity::field;  // too coarse to be surely a signal
    } else if (std::ranges::any_of(each.terms.suspects, is_below_divisor)) {
      role.ambiguity = Ambiguity::offset;
    } else {
      continue;
    }
    role.kind = Role::ambiguous;
    has_changed = true;
  }
  // A twin just past a table's end goes on along the last stretch, and reads nothing beyond it.
  for (const auto& [index, part] : std::exchange(interpolations_, {})) {
    const auto& [exact, low, high] = seen[index];
    const double excess =
        std::max(static_cast<double>(exact.low) - low, high - static_cast<double>(exact.high));
    if (excess != 1) continue;
    roles_[part].limits = exact;
    has_changed = true;
  }
  return has_changed;
}

}  // namespace sfjit::domains
