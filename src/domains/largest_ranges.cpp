#include "domains/largest_ranges.hpp"

namespace sfjit::domains {
namespace {

/// How many times its limit the worst value may reach.
double overload(const Chain& chain, const ChainProof& proof) {
  double worst = 0;
  for (std::size_t at = 0; at < proof.tallies.size(); ++at) {
    const ir::Kernel& kernel = *chain.launches[at].kernel;
    for (ir::ValueId id = 0; id < kernel.size(); ++id) {
      const ProofTally& tally = proof.tallies[at][id];
      if ((tally.hazards & (ir::saturated | wrap)) == 0) continue;
      worst = std::max(worst, static_cast<double>(tally.unbounded.magnitude()) /
                                  static_cast<double>(limits_of(kernel, kernel[id]).high));
    }
  }
  return worst;
}

Span scaled(const Span& range, double factor) {
  const std::int64_t anchor = std::clamp<std::int64_t>(0, range.low, range.high);
  const auto toward = [&](std::int64_t end) {
    return static_cast<std::int64_t>(
        anchor + static_cast<Wide>(static_cast<double>(Wide{end} - anchor) * factor));
  };
  return {toward(range.low), toward(range.high)};
}

}  // namespace

std::optional<std::vector<Span>> largest_proved_ranges(Chain chain, const ChainProof& failed) {
  constexpr int most_trials = 24;
  constexpr double tolerance = 1.005;
  const std::vector<Chain::Input> given = chain.inputs;
  std::optional<std::vector<Span>> best;
  double load = overload(chain, failed);
  const auto proves = [&](double factor) {
    std::vector<Span> ranges;
    for (std::size_t at = 0; at < given.size(); ++at)
      ranges.push_back(chain.inputs[at].range = scaled(given[at].range, factor));
    const ChainProof proof = prove(chain, {.finds_worst_cases = false});
    if (!proof.is_proved()) load = overload(chain, proof);
    if (proof.is_proved()) best = std::move(ranges);
    return proof.is_proved();
  };
  const double first_load = load;
  if (given.empty() || !proves(0)) return std::nullopt;

  // A linear chain's worst value is in proportion to its inputs, so the first guesses mostly do.
  double low = 0, high = 1, guess = first_load > 1 ? 0.999 / first_load : 0.5;
  for (int trial = 0; trial < most_trials && low * tolerance < high; ++trial) {
    const bool is_proved = proves(guess);
    (is_proved ? low : high) = guess;
    guess = is_proved ? low * (tolerance - 1e-4) : 0.999 * high / std::max(load, 1.0);
    if (trial >= 2 || guess <= low || guess >= high || (!is_proved && load <= 1))
      guess = (low + high) / 2;
  }
  return best;
}

}  // namespace sfjit::domains
