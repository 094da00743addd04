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

/// The best so far.
class Contest {
 public:
  void enter(const sf::LaunchResult& result, Snapshot buffers) {
    if (!best_ || result.counters.cycles() < best_->counters.cycles()) {
      best_ = result;
      buffers_ = std::move(buffers);
    } else if (result.counters.cycles() == best_->counters.cycles() &&
               result.time.launch < best_->time.launch && has_same_status(result) &&
               buffers.has_same_contents(buffers_.value())) {
      best_ = result;
    }
  }

  const std::optional<sf::LaunchResult>& best() const { return best_; }

 private:
  bool has_same_status(const sf::LaunchResult& result) const {
    const auto events = [](const sf::Counters& of) {
      return std::tie(of.saturated, of.div0, of.invalid);
    };
    return events(result.counters) == events(best_.value().counters);
  }

  std::optional<sf::LaunchResult> best_;
  std::optional<Snapshot> buffers_;
};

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

sf::LaunchInfo tune(KernelState& kernel, std::span<const sf::Config> configs, const sf::Launch& how,
                    const Binding& binding) {
  const sf::PolicyScope off(sf::Policy::all(sf::Action::ignore));
  std::vector<Trial> trials;
  Contest contest;
  std::exception_ptr first_error;
  const auto pass_over = [&] {
    if (!first_error) first_error = std::current_exception();
  };
  for (const sf::Config& config : configs) {
    try {
      const ResolvedLaunch launch = kernel.resolve(
          how, binding, std::make_shared<const sf::Config>(config), /*is_trial=*/true);
      Snapshot copies(launch.kernel(), launch.invocation().arguments, binding.device());
      trials.push_back({launch, execute_on_copies(launch, copies, how)});
      contest.enter(trials.back().result, std::move(copies));
    } catch (const sf::LaunchError&) {
      pass_over();
    } catch (const sf::DeviceError&) {
      pass_over();
    }
  }
  const auto& best = contest.best();
  if (!best) std::rethrow_exception(first_error);
  check_coverage(trials, how);
  return static_cast<const sf::LaunchInfo&>(*best);
}

}  // namespace sfjit::runtime
