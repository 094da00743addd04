#include "tools/fuzz/soundness.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "domains/counterexample.hpp"
#include "domains/feedback.hpp"
#include "interp/interpreter.hpp"
#include "runtime/reports/compare.hpp"
#include "tools/fuzz/guarded_memory.hpp"
#include "tools/fuzz/random.hpp"

namespace sfjit::fuzz {
namespace {

using Proof = std::vector<domains::ProofTally>;

/// Each makes an element of its range and of what the launch gives.
enum class Sample { given, lowest, highest, either_end, near_zero, anywhere };

std::int64_t choose(Sample sample, const domains::Span& range, std::int64_t given, Random& random) {
  const auto [low, high] = range;
  switch (sample) {
    case Sample::given: return given;
    case Sample::lowest: return low;
    case Sample::highest: return high;
    case Sample::either_end: return random.percent(50) ? low : high;
    case Sample::near_zero: return random.between(-1, 1);
    default:
      return static_cast<std::int64_t>(low + (random.any_int(64) - Wide{INT64_MIN}) %
                                                 (range.wide().width() + 1));
  }
}

class SoundnessCheck {
 public:
  SoundnessCheck(const ir::Kernel& kernel, const Launch& launch, const Prove& prove)
      : kernel_(kernel), launch_(launch) {
    for (const CaseArgument& argument : launch.arguments) ranges_.push_back(argument.range);
    const GuardedMemory memory(launch);
    proof_ = prove(kernel, {launch.grid, memory.arguments()}, ranges_);
    linear_proof_ =
        domains::prove(domains::Chain::of(kernel, {launch.grid, memory.arguments()}, ranges_))
            .tallies[0];
  }

  bool is_proved() const { return std::ranges::none_of(proof_, &domains::ProofTally::hazards); }

  std::string run_on(Sample sample) {
    Launch data = launch_;
    for (CaseArgument& argument : data.arguments) {
      if (!argument.range) continue;
      const auto elements = argument.is_buffer() ? std::span(data.memory[argument.block].elements)
                                                       .subspan(argument.start, argument.value)
                                                 : std::span(&argument.value, 1);
      for (std::int64_t& element : elements)
        element = choose(sample, *argument.range, element, random_);
    }
    return run_on(data, [&](auto arguments) { clamp_to_ranges(kernel_, arguments, ranges_); });
  }

  std::string run_on_counterexample() const {
    return run_on(launch_, [&](auto arguments) {
      aim_at_doubt(kernel_, launch_.grid, arguments, ranges_, proof_);
    });
  }

 private:
  /// The oracle keeps no wraps, so the run is the exact domain's, which is held to the oracle too.
  template <class Change>
  std::string run_on(Launch data, Change change) const {
    const GuardedMemory memory(data);
    std::vector<ir::RawArgument> arguments(memory.arguments().begin(), memory.arguments().end());
    change(std::span(arguments));
    memory.save(data);
    for (std::size_t at = 0; at < arguments.size(); ++at)
      data.arguments[at].value = arguments[at].value;

    const GuardedMemory oracle(data), until_hazard(data);
    const ir::Outcome expected = interp::run(kernel_, {data.grid, oracle.arguments()});
    const ir::Invocation invocation{data.grid, arguments};
    const domains::Exact run = domains::run_exactly(kernel_, invocation, invocation.programs());
    ir::Outcome outcome{expected.counters, run.trap()};
    for (const sf::Event event : sf::all_events) {
      std::uint64_t& count = outcome.counters.*counter_of(event).member = 0;
      for (const domains::ExactTally& tally : run.tallies())
        count += tally.count(ir::bit_of(event));
    }
    const auto difference = runtime::first_difference(
        kernel_, runtime::aftermath_of(kernel_, expected, oracle.arguments()),
        runtime::aftermath_of(kernel_, outcome, arguments), "the reports' walker");
    if (difference) return *difference;
    if (std::string breach = first_breach(kernel_, proof_, run, false); !breach.empty())
      return breach;
    return first_breach(kernel_, linear_proof_,
                        domains::run_exactly(kernel_, {data.grid, until_hazard.arguments()},
                                             invocation.programs(), domains::any_hazard),
                        /*up_to_first_hazard=*/true);
  }

  const ir::Kernel& kernel_;
  const Launch& launch_;
  domains::Ranges ranges_;
  Proof proof_, linear_proof_;  // by intervals alone, and with peak gains
  Random random_{0, 0};
};

}  // namespace

std::string first_breach(const ir::Kernel& kernel, std::span<const domains::ProofTally> proof,
                         const domains::Exact& run, bool up_to_first_hazard) {
  for (ir::ValueId id = 0; id < kernel.size(); ++id) {
    const ir::Op& op = kernel[id];
    const Interval &reached = run.tallies()[id].unbounded, &proved = proof[id].unbounded;
    unsigned met = run.trap() && run.trap()->op == id ? domains::fault : 0;
    for (const auto& [event, occurrence] : run.tallies()[id].events) met |= event;
    // A chain goes on past its own hazard.
    const bool is_excused = up_to_first_hazard && (met & domains::any_hazard) != 0;
    if (!is_excused && op.type.dtype != ir::DType::boolean && !reached.empty() &&
        !reached.within(proved)) {
      return fmt::format(
          "'{}' reaches {}..{}, and was proved {}", op.info().name, reached.low, reached.high,
          proved.empty() ? "never to run" : fmt::format("within {}..{}", proved.low, proved.high));
    }
    if (const unsigned missed = met & ~(proof[id].hazards | ir::underflow)) {
      return fmt::format("'{}' meets the hazard '{}', which was proved impossible", op.info().name,
                         to_string(static_cast<sf::Hazard>(std::countr_zero(missed))));
    }
  }
  return "";
}

std::string check_soundness(const ir::Kernel& kernel, const Launch& launch, const Prove& prove,
                            ProofCoverage& coverage) {
  const auto has_range = [](const CaseArgument& argument) { return argument.range.has_value(); };
  if (std::ranges::none_of(launch.arguments, has_range)) return "";
  SoundnessCheck check(kernel, launch, prove);
  ++coverage.proofs;
  for (const Sample sample : {Sample::given, Sample::lowest, Sample::highest, Sample::either_end,
                              Sample::near_zero, Sample::anywhere}) {
    ++coverage.runs;
    if (std::string finding = check.run_on(sample); !finding.empty()) return finding;
  }
  ++(check.is_proved() ? coverage.proved : coverage.runs);
  return check.is_proved() ? "" : check.run_on_counterexample();
}

}  // namespace sfjit::fuzz
