#include "runtime/launch/autotune.hpp"

#include <algorithm>
#include <exception>

#include "runtime/launch/written.hpp"
#include "sfjit/errors.hpp"
#include "sfjit/policy.hpp"

namespace sfjit::runtime {
namespace {

struct Trial {
  ResolvedLaunch launch;
  sf::LaunchResult result;
};

/// The trials that left what the first with the fewest cycles did.
class Contest {
 public:
  explicit Contest(sf::TuneBy by) : by_(by) {}

  void enter(std::size_t trial, const sf::Counters& counters, Snapshot buffers) {
    const bool leads = !buffers_ || counters.cycles() < counters_.cycles();
    const bool may_win =
        by_ == sf::TuneBy::time || (!leads && counters.cycles() == counters_.cycles());
    const bool agrees = may_win && buffers_ && status_of(counters) == status_of(counters_) &&
                        buffers.has_same_contents(*buffers_);
    if (leads && !agrees) finalists_.clear();
    if (leads || agrees) finalists_.push_back(trial);
    if (!leads) return;
    counters_ = counters;
    buffers_ = std::move(buffers);
  }

  const std::vector<std::size_t>& finalists() const { return finalists_; }

 private:
  static std::array<std::uint64_t, 3> status_of(const sf::Counters& counters) {
    return {counters.saturated, counters.div0, counters.invalid};
  }

  sf::TuneBy by_;
  sf::Counters counters_;
  std::optional<Snapshot> buffers_;
  std::vector<std::size_t> finalists_;
};

/// A first run pays for cold caches, and any one may be interrupted.
void time_again(Trial& trial, const sf::Launch& how, const Binding& binding) {
  const Snapshot copies(trial.launch.kernel(), trial.launch.invocation().arguments,
                        binding.device());
  auto& best = trial.result.time.launch;
  best = std::min(best, execute_on_copies(trial.launch, copies, how).time.launch);
}

std::string describe(const sf::Config& config) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : config) parts.push_back(fmt::format("{}={}", name, value));
  return fmt::format("({})", fmt::join(parts, ", "));
}

[[noreturn]] void refuse_coverage(const Trial& first, const Trial& second, std::size_t parameter,
                                  const std::vector<bool>& by_first,
                                  const std::vector<bool>& by_second) {
  const auto element = std::ranges::mismatch(by_first, by_second).in1 - by_first.begin();
  const Trial &writer = by_first[element] ? first : second,
              &other = by_first[element] ? second : first;
  const sf::Dim3& grid = first.result.grid;
  refuse(
      "on the grid ({}, {}, {}), the config {} writes element {} of '{}', and {} does not. Make "
      "the grid a function of the config, so that each covers the same elements",
      grid.x, grid.y, grid.z, describe(*writer.result.config), element,
      first.launch.kernel().parameters[parameter].name, describe(*other.result.config));
}

/// Among configs that share a grid, the one that does least of the work would win.
void check_coverage(std::span<const Trial> trials, const sf::Launch& how) {
  const auto written_by = [&](const Trial& trial) {
    return written_elements(trial.launch, trial.result.counters, how);
  };
  for (auto first = trials.begin(); first != trials.end(); ++first) {
    const auto shares_grid = [&](const Trial& each) {
      return each.result.grid == first->result.grid;
    };
    if (std::any_of(trials.begin(), first, shares_grid) ||
        std::none_of(first + 1, trials.end(), shares_grid))
      continue;
    const WrittenElements expected = written_by(*first);
    for (const Trial& other : std::span(first + 1, trials.end())) {
      if (!shares_grid(other)) continue;
      const WrittenElements written = written_by(other);
      for (std::size_t at = 0; at < written.size(); ++at) {
        if (written[at] != expected[at])
          refuse_coverage(*first, other, at, expected[at], written[at]);
      }
    }
  }
}

}  // namespace

sf::LaunchInfo tune(KernelState& kernel, const trace::Tuning& tuning, const sf::Launch& how,
                    const Binding& binding) {
  const sf::PolicyScope off(sf::Policy::all(sf::Action::ignore));
  std::vector<Trial> trials;
  Contest contest(tuning.by);
  std::exception_ptr first_error;
  const auto pass_over = [&] {
    if (!first_error) first_error = std::current_exception();
  };
  for (const sf::Config& config : tuning.configs) {
    try {
      const ResolvedLaunch launch = kernel.resolve(
          how, binding, std::make_shared<const sf::Config>(config), /*is_trial=*/true);
      Snapshot copies(launch.kernel(), launch.invocation().arguments, binding.device());
      trials.push_back({launch, execute_on_copies(launch, copies, how)});
      contest.enter(trials.size() - 1, trials.back().result.counters, std::move(copies));
    } catch (const sf::LaunchError&) {
      pass_over();
    } catch (const sf::DeviceError&) {
      pass_over();
    }
  }
  if (trials.empty()) std::rethrow_exception(first_error);
  check_coverage(trials, how);

  const std::vector<std::size_t>& finalists = contest.finalists();
  constexpr int further_rounds = 4;
  for (int round = 0;
       tuning.by == sf::TuneBy::time && finalists.size() > 1 && round < further_rounds; ++round) {
    for (const std::size_t at : finalists) time_again(trials[at], how, binding);
  }
  const std::size_t winner = std::ranges::min(
      finalists, {}, [&](std::size_t at) { return trials[at].result.time.launch; });
  return static_cast<const sf::LaunchInfo&>(trials[winner].result);
}

}  // namespace sfjit::runtime
