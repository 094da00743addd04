#include "analysis/interval.hpp"

#include <map>

#include "analysis/induction.hpp"
#include "sfjit/number.hpp"

namespace sfjit::analysis {
namespace {

using ir::Opcode;
using ir::ValueId;

constexpr Interval any_code = Interval::up_to(sf::max_code);

Interval unwrapped(const ir::Kernel& kernel, const ir::Op& op,
                   const std::array<Interval, 3>& operands) {
  const auto& [a, b, c] = operands;
  switch (op.opcode) {
    case Opcode::constant: return Interval::of(op.immediate);
    case Opcode::program_id: return {0, limits::grid_axis - 1};
    case Opcode::num_programs: return {1, limits::grid_axis};
    case Opcode::arange: return {op.immediate, Wide{op.immediate} + op.lanes() - 1};
    case Opcode::broadcast:
    case Opcode::reshape:
    case Opcode::transpose:
    case Opcode::max:
    case Opcode::min: return a;
    case Opcode::add: return a + b;
    case Opcode::sub: return a - b;
    case Opcode::mul: return a * b;
    case Opcode::neg: return -a;
    case Opcode::abs: return absolute(a);
    case Opcode::maximum: return maximum(a, b);
    case Opcode::minimum: return minimum(a, b);
    case Opcode::floordiv: return quotient(a, b);
    case Opcode::mod: return remainder(a, b);
    case Opcode::bit_and: return bitwise_and(a, b);
    case Opcode::bit_or:
    case Opcode::bit_xor: return bitwise_or(a, b);
    case Opcode::bit_not: return -a - Interval::of(1);
    case Opcode::shl: return shifted_left(a, b);
    case Opcode::shr: return shifted_right(a, b);
    case Opcode::bit_length: return bit_length(a);
    case Opcode::isqrt: return square_root(a);
    case Opcode::where: return b.hull(c);
    case Opcode::to_code: return any_code;
    case Opcode::sum: return a * Interval::of(kernel[op.inputs[0]].lanes() / op.lanes());
    case Opcode::cumsum: return a * Interval{1, op.type.shape[static_cast<int>(op.immediate)]};
    case Opcode::argmax:
    case Opcode::argmin: return {0, kernel[op.inputs[0]].lanes() / op.lanes() - 1};
    case Opcode::dot:
      return (a * b).within({}) ? a * b * Interval::of(kernel[op.inputs[0]].type.shape[1]) + c
                                : Interval{};
    case Opcode::load:
    case Opcode::shared_load: return value_range(kernel.element_of(op)).hull(c);
    case Opcode::table_load: return kernel.tables[op.immediate]->range().hull(c);
    case Opcode::loop: return {a.low, std::max(a.low, b.high - 1)};
    default: return {};
  }
}

/// Of a code, only whether it can be negative.
Interval code_interval(const ir::Op& op, const std::array<Interval, 3>& operands) {
  const auto& [a, b, c] = operands;
  const auto is_positive = [](const Interval& each) { return each.low >= 0; };
  const bool is_never_negative = [&] {
    switch (op.opcode) {
      case Opcode::constant: return op.immediate >= 0;
      case Opcode::abs:
      case Opcode::sqrt: return true;
      case Opcode::broadcast:
      case Opcode::reshape:
      case Opcode::transpose:
      case Opcode::narrow:
      case Opcode::from_code: return is_positive(a);
      case Opcode::maximum: return is_positive(a) || is_positive(b);
      case Opcode::where: return is_positive(b) && is_positive(c);
      case Opcode::mul: return op.inputs[0] == op.inputs[1] || (is_positive(a) && is_positive(b));
      case Opcode::add:
      case Opcode::minimum: return is_positive(a) && is_positive(b);
      case Opcode::fma: return std::ranges::all_of(operands, is_positive);
      default: return false;
    }
  }();
  return {is_never_negative ? 0 : any_code.low, any_code.high};
}

/// Guesses a range for each carry, and widens the guesses until they hold.
class Fixpoint {
 public:
  Fixpoint(const ir::Kernel& kernel, std::span<const Interval> parameters)
      : kernel_(kernel),
        parameters_(parameters),
        accumulators_(accumulators(kernel)),
        intervals_(kernel.ops.size()) {}

  std::vector<Interval> run() {
    // A chain of carries could take a round for each link.
    constexpr int most_rounds = 10;
    for (int round = 0; round < most_rounds; ++round) {
      if (walk(/*give_up=*/false)) return tightened();
    }
    walk(/*give_up=*/true);
    return intervals_;
  }

 private:
  struct Guess {
    Interval range;
    ValueId loop;
    int widenings = 0;
    Interval reached{};  // by the next value, in the latest walk
  };

  /// A guess that holds may be wider than what it leads to, as where a carry is clamped.
  std::vector<Interval> tightened() {
    std::vector<Interval> loose = intervals_;
    for (Guess& guess : std::views::values(guesses_)) guess.range = guess.reached;
    return !guesses_.empty() && walk(/*give_up=*/false) ? intervals_ : loose;
  }

  /// Returns whether every guess held.
  bool walk(bool give_up) {
    bool held = true;
    ValueId loop = ir::no_value;
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      const ir::Op& op = kernel_[id];
      std::array<Interval, 3> operands;
      std::ranges::transform(op.operands(), operands.begin(),
                             [&](ValueId input) { return intervals_[input]; });
      Interval& own = intervals_[id] = result_interval(kernel_, op, operands);
      const bool is_int = op.type.dtype == ir::DType::integer;
      if (op.opcode == Opcode::loop) loop = id;
      if (op.opcode == Opcode::parameter && is_int) own = parameters_[op.immediate];
      if (op.opcode == Opcode::result) own = operands[0];
      if (op.opcode == Opcode::carry && op.type.dtype != ir::DType::boolean && !give_up) {
        // Most int carries hold codes, so that is the first guess.
        const Guess first{is_int ? any_code : operands[0], loop};
        Interval& guess = guesses_.try_emplace(id, first).first->second.range;
        own = guess = guess.hull(operands[0]);
      }
      if (op.opcode == Opcode::yield && guesses_.contains(op.inputs[0]))
        held = confirm(op.inputs[0], operands[1]) && held;
    }
    return held;
  }

  bool confirm(ValueId carry, const Interval& next) {
    Guess& guess = guesses_.at(carry);
    const Interval reached = accumulators_.contains(carry) ? accumulated(carry, guess.loop) : next;
    guess.reached = reached;
    if (reached.within(guess.range)) return true;
    constexpr int most_widenings = 3;
    // The first widening is exact. Later ones leave room, so that a decaying recurrence settles.
    const Interval wider =
        guess.widenings == 0 ? reached : Interval::up_to(reached.magnitude() * 64);
    guess.range = ++guess.widenings <= most_widenings && wider.within({}) ? guess.range.hull(wider)
                                                                          : Interval{};
    return false;
  }

  /// All that an accumulator can reach in its loop's trips.
  Interval accumulated(ValueId carry, ValueId loop) const {
    const auto bound = [&](int at) { return intervals_[kernel_[loop].inputs[at]]; };
    const Wide trips = std::max<Wide>(bound(1).high - bound(0).low, 0);
    Interval step = Interval::of(0);
    for (const Addend& addend : accumulators_.at(carry))
      step = addend.subtracted ? step - intervals_[addend.value] : step + intervals_[addend.value];
    if (trips > INT64_MAX || !step.within({})) return {};
    const Interval total = intervals_[kernel_[carry].inputs[0]] + step * Interval{0, trips};
    return total.within({}) ? total : Interval{};
  }

  const ir::Kernel& kernel_;
  std::span<const Interval> parameters_;
  Accumulators accumulators_;
  std::map<ValueId, Guess> guesses_;
  std::vector<Interval> intervals_;
};

}  // namespace

Interval result_interval(const ir::Kernel& kernel, const ir::Op& op,
                         const std::array<Interval, 3>& operands) {
  if (op.type.dtype != ir::DType::integer) return code_interval(op, operands);
  const Interval exact = unwrapped(kernel, op, operands);
  return exact.within({}) ? exact : Interval{};
}

std::vector<Interval> static_intervals(const ir::Kernel& kernel,
                                       std::span<const Interval> parameters) {
  return Fixpoint(kernel, parameters).run();
}

}  // namespace sfjit::analysis
