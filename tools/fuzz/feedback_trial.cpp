#include "tools/fuzz/feedback_trial.hpp"

#include <numeric>

#include "runtime/api/pipeline.hpp"
#include "runtime/reports/pipeline_reports.hpp"
#include "tools/fuzz/recursions.hpp"

namespace sfjit::fuzz {
namespace {

using domains::Span;
/// Codes, frame by frame.
using Signal = std::vector<std::int16_t>;

class FeedbackCheck {
 public:
  FeedbackCheck(Random& random, const sf::Pipeline& pipeline)
      : random_(random),
        pipeline_(pipeline),
        engine_(*runtime::PipelineState::of(pipeline).engine),
        port_(pipeline.inputs()[0]),
        channels_(port_.shape[1]),
        frames_(pipeline.state().empty() ? port_.shape[0]
                                         : sf::cdiv(400, port_.shape[0]) * port_.shape[0]),
        response_(impulse_response()) {}

  /// Near the true bound, or so small that the roundings outweigh the signal.
  Span choose_range() const {
    double gain = 0;
    for (const int code : response_) gain += std::abs(code) / double{impulse};
    const auto near_bound = static_cast<std::int64_t>(sf::max_code / std::max(gain, 1.0)) *
                            random_.between(30, 115) / 100;
    const std::int64_t high = std::min<std::int64_t>(
        random_.percent(30) ? random_.between(1, 40) : near_bound, sf::max_code);
    return {random_.pick<std::int64_t>({-high, -high, -high, -high / 2, 0, high / 2}), high};
  }

  /// Each is at one end of the range or the other throughout.
  std::vector<Signal> signals(const Span& range, const domains::ChainProof& proof) const {
    const auto end = [&](bool is_upward) {
      return static_cast<std::int16_t>(is_upward ? range.high : range.low);
    };
    std::vector<Signal> all(5, Signal(frames_ * channels_));
    for (std::int64_t at = 0; at < frames_ * channels_; ++at) {
      const bool is_upward = response_[frames_ - 1 - at / channels_] > 0;
      const std::array ends{is_upward, !is_upward, true, false, random_.percent(50)};
      for (std::size_t kind = 0; kind < ends.size(); ++kind) all[kind][at] = end(ends[kind]);
    }
    for (const domains::WorstCase& worst : proof.worst_cases) {
      Signal& signal = all.emplace_back(worst.calls * port_.size,
                                        std::clamp<std::int64_t>(0, range.low, range.high));
      for (const auto& [call, input, element, is_upward] : worst.pushes)
        signal[call * port_.size + element] = end(is_upward);
    }
    return all;
  }

  std::string first_breach(Signal signal, const domains::ChainProof& proof) const {
    const pipeline::Definition& definition = engine_.definition();
    const std::vector<sf::Buffer> state = engine_.new_state();
    for (std::int64_t start = 0; start < std::ssize(signal); start += port_.size) {
      const pipeline::Replay replay(definition, {}, {{block_of(signal, start)}}, state);
      for (std::size_t at = 0; const pipeline::Step& step : definition.steps) {
        const std::vector<ir::RawArgument> arguments = replay.raw_arguments(step);
        const ir::Invocation launch{step.grid, arguments};
        const domains::Exact run = domains::run_exactly(definition.kernel_of(step), launch,
                                                        launch.programs(), domains::any_hazard);
        std::string breach = fuzz::first_breach(definition.kernel_of(step), proof.tallies.at(at++),
                                                run, /*up_to_first_hazard=*/true);
        if (!breach.empty() || run.has_stopped()) return breach;
      }
    }
    return "";
  }

  const pipeline::Engine& engine() const { return engine_; }

 private:
  static constexpr std::int16_t impulse = 4000;

  sf::Buffer block_of(Signal& signal, std::int64_t start) const {
    return sf::Device().wrap(std::span(signal).subspan(start, port_.size), port_.shape);
  }

  /// Of the first channel, as the interpreter gives it, so that it owes nothing to the prover.
  Signal impulse_response() const {
    Signal signal(frames_ * channels_), response;
    signal[0] = impulse;
    for (std::int64_t start = 0; start < std::ssize(signal); start += port_.size) {
      const Signal codes =
          pipeline_.call({{block_of(signal, start)}}, {sf::Backend::interp}).outputs[0].codes();
      for (std::int64_t at = 0; at < port_.size; at += channels_) response.push_back(codes[at]);
    }
    return response;
  }

  Random& random_;
  const sf::Pipeline& pipeline_;
  const pipeline::Engine& engine_;
  const sf::Port& port_;
  const std::int64_t channels_, frames_;
  const Signal response_;
};

}  // namespace

std::string try_feedback(Random& random, const Tamper& tamper, ProofCoverage& coverage) {
  const sf::PolicyScope off(sf::Policy::all(sf::Action::ignore));
  const sf::Pipeline pipeline = generate_recursion(random);
  const FeedbackCheck check(random, pipeline);
  const Span range = check.choose_range();
  const runtime::ChainOfSteps steps(check.engine(), {&range, 1}, nullptr);
  // A short window makes a loop of a few hundred trips one whose record has a gap.
  const domains::Node window = random.pick({limits::feedback_window, 60, 400, 1500});
  const domains::ChainProof proof =
      domains::prove(steps.chain, {.window = window, .tamper = tamper.linear_graph});
  ++coverage.proofs;
  coverage.proved += proof.is_proved() ? 1 : 0;
  for (Signal& signal : check.signals(range, proof)) {
    ++coverage.runs;
    if (std::string breach = check.first_breach(std::move(signal), proof); !breach.empty())
      return breach;
  }
  return "";
}

}  // namespace sfjit::fuzz
