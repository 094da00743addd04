#include "domains/counterexample.hpp"

#include <cmath>
#include <unordered_map>

#include "domains/slice.hpp"

namespace sfjit::domains {
namespace {

using ir::Opcode;
using ir::ValueId;

/// The search stops here, which bounds its time and its memory.
constexpr std::size_t most_slopes = 1 << 19;

/// Proves again what leads to the suspect, in its program alone, and records how those values
/// depend on one another.
class SlopeRecorder : public Prover {
 public:
  SlopeRecorder(const ir::Kernel& kernel, const ir::Invocation& launch, const Ranges& ranges,
                ValueId op, const Suspect& suspect)
      : Prover(kernel, launch, ranges),
        op_(op),
        slice_(slice_to(
            kernel, launch.arguments, op,
            suspect.lane ? Section::of_lane(kernel[op].type.shape, *suspect.lane) : Section())) {}

  bool has_stopped() const { return Prover::has_stopped() || slopes_.size() >= most_slopes; }

  bool ignores(ValueId id) const { return !slice_[id]; }

  void check_divisor(ValueId id, const Bounds& divisor) {
    if (!looks_for_fault(id)) return;
    Prover::check_divisor(id, divisor);
    take_aim();
  }
  void check_offset(ValueId id, const Bounds& offset, const Bounds& live) {
    if (!looks_for_fault(id)) return;
    Prover::check_offset(id, offset, live);
    take_aim();
  }
  void open(ValueId id, std::int64_t lane, const Bounds& live) {
    is_skipped_ = !slice_[id]->has(kernel_[id].type.shape, lane);
    if (!is_skipped_) Prover::open(id, lane, live);
  }
  Bounds load(const Bounds& offset, const Bounds& other) {
    return is_skipped_ ? other : Prover::load(offset, other);
  }
  Bounds store(const Bounds& offset, const Bounds& value) {
    if (!is_skipped_) Prover::store(offset, value);
    take_aim();
    return value;
  }
  Bounds step(Opcode opcode, const Bounds& a, const Bounds& b, const Bounds& c) {
    return is_skipped_ ? c : recorded_step(opcode, a, b, c);
  }

  /// Sets each input that has a part in the suspect to the lowest or highest of its range.
  void move_inputs(std::span<ir::RawArgument> arguments) const {
    const std::unordered_map<Symbol, double> gradient = differentiate();
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      if (!ranges_[at]) continue;
      const bool is_buffer = kernel_.parameters[at].kind == ir::ParameterKind::buffer;
      const std::int64_t size = is_buffer ? arguments[at].value : 1;
      const Symbol first = size > 0 ? symbol_of(at, 0) : 0;
      for (const auto& [symbol, slope] : gradient) {
        if (symbol < first || symbol >= first + size || slope == 0) continue;
        const std::int64_t end = slope > 0 ? ranges_[at]->high : ranges_[at]->low;
        if (is_buffer) {
          write_element(kernel_.parameters[at].element, arguments[at].data,
                        static_cast<std::int64_t>(symbol - first), end);
        } else {
          arguments[at].value = end;
        }
      }
    }
  }

 private:
  struct Slope {
    Symbol result, operand;
    double size;
  };

  [[gnu::noinline]] Bounds recorded_step(Opcode opcode, const Bounds& a, const Bounds& b,
                                         const Bounds& c) {
    const Bounds result =
        id_ == op_ ? tallied_step(opcode, a, b, c) : Prover::step(opcode, a, b, c);
    const bool is_new = result.symbol > std::max({a.symbol, b.symbol, c.symbol});
    if (is_new && !has_stopped()) record(result.symbol, opcode, {&a, &b, &c});
    take_aim();
    return result;
  }

  bool looks_for_fault(ValueId id) const { return id == op_ && slice_[id] == Section(); }

  /// Of equal suspects it takes the last, to which a recursive filter has had longest to build up.
  void take_aim() {
    if (latest_.excess == 0) return;
    if (id_ == op_ && latest_.excess >= aim_.excess) aim_ = latest_;
    latest_ = {};
  }

  /// Each slope is that of a chord, from where all the operands are farthest from 0.
  void record(Symbol result, Opcode opcode, const std::array<const Bounds*, 3>& operands) {
    std::array<std::int64_t, 3> far{};
    for (std::size_t at = 0; at < far.size(); ++at) {
      const Span& range = operands[at]->range;
      far[at] = Wide{range.low} + range.high < 0 ? range.low : range.high;
    }
    const auto value_at = [&](const std::array<std::int64_t, 3>& point) {
      if (kernel_[id_].is_division() && point[1] == 0) return 0.0;
      return static_cast<double>(
          exact_step(opcode, kernel_[id_].type.dtype, point[0], point[1], point[2]).unbounded);
    };
    const double top = value_at(far);
    for (std::size_t at = opcode == Opcode::where ? 1 : 0; at < far.size(); ++at) {
      const auto [low, high] = operands[at]->range;
      if (low == high) continue;
      std::array near = far;
      near[at] = far[at] == low ? high : low;
      // A chord across 0 would be level.
      if (opcode == Opcode::abs && low < 0 && 0 < high) near[at] = 0;
      const double run = static_cast<double>(Wide{far[at]} - near[at]);
      slopes_.push_back({result, operands[at]->symbol, (top - value_at(near)) / run});
    }
  }

  /// The slope of the aim by each input.
  std::unordered_map<Symbol, double> differentiate() const {
    std::unordered_map<Symbol, double> gradient{{aim_.symbol, aim_.is_upward ? 1.0 : -1.0}};
    Symbol result = 0;
    double weight = 0;
    for (auto slope = slopes_.rbegin(); slope != slopes_.rend(); ++slope) {
      if (std::exchange(result, slope->result) != slope->result) {
        const auto entry = gradient.extract(result);
        weight = entry ? entry.mapped() : 0;
      }
      if (std::isnormal(weight * slope->size)) gradient[slope->operand] += weight * slope->size;
    }
    return gradient;
  }

  const ValueId op_;
  const Slice slice_;
  bool is_skipped_ = false;  // of the open output
  std::vector<Slope> slopes_;
  Suspect aim_;
};

/// The bounds are tightest on the first line in doubt, since nothing before it was clamped.
ValueId likeliest_op(const ir::Kernel& kernel, std::span<const ProofTally> proof) {
  const auto order = [](const ProofTally& tally) { return tally.order - 1; };  // none comes last
  const auto first =
      static_cast<ValueId>(std::ranges::min_element(proof, {}, order) - proof.begin());
  ValueId likeliest = first;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const Place &place = kernel[id].place, &wanted = kernel[first].place;
    if (place.source == wanted.source && place.line == wanted.line &&
        place.caller == wanted.caller && proof[id].hazards == proof[first].hazards &&
        proof[id].worst.excess > proof[likeliest].worst.excess)
      likeliest = id;
  }
  return likeliest;
}

}  // namespace

void clamp_to_ranges(const ir::Kernel& kernel, std::span<ir::RawArgument> arguments,
                     const Ranges& ranges) {
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (!ranges[at]) continue;
    const auto [low, high] = *ranges[at];
    auto& [data, value] = arguments[at];
    const auto& [name, kind, type] = kernel.parameters[at];
    if (kind != ir::ParameterKind::buffer) value = std::clamp(value, low, high);
    for (std::int64_t index = 0; kind == ir::ParameterKind::buffer && index < value; ++index)
      write_element(type, data, index, std::clamp(read_element(type, data, index), low, high));
  }
}

std::int64_t aim_at_doubt(const ir::Kernel& kernel, const sf::Dim3& grid,
                          std::span<ir::RawArgument> arguments, const Ranges& ranges,
                          std::span<const ProofTally> proof, const sf::Cancellation* cancellation) {
  const ValueId op = likeliest_op(kernel, proof);
  const Suspect& suspect = proof[op].worst;
  if (suspect.symbol != 0) {
    const ir::Invocation launch{grid, arguments, cancellation};
    SlopeRecorder recorder(kernel, launch, ranges, op, suspect);
    Walker(kernel, launch, recorder).run(suspect.program, suspect.program + 1);
    recorder.move_inputs(arguments);
  }
  clamp_to_ranges(kernel, arguments, ranges);
  return suspect.program + 1;
}

}  // namespace sfjit::domains
