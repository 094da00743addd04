#include "runtime/launch/autotune.hpp"

#include <exception>

#include "sfjit/errors.hpp"
#include "sfjit/policy.hpp"

namespace sfjit::runtime {

sf::LaunchInfo tune(KernelState& kernel, std::span<const sf::Config> configs, const sf::Launch& how,
                    const Binding& binding) {
  const sf::PolicyScope off(sf::Policy::all(sf::Action::ignore));
  const auto cost = [](const sf::LaunchResult& result) {
    return std::pair(result.counters.cycles(), result.time.launch);
  };
  std::optional<sf::LaunchResult> best;
  std::exception_ptr first_error;
  const auto pass_over = [&] {
    if (!first_error) first_error = std::current_exception();
  };
  for (const sf::Config& config : configs) {
    try {
      sf::LaunchResult result =
          execute_on_copies(kernel.resolve(how, binding, std::make_shared<const sf::Config>(config),
                                           /*is_trial=*/true),
                            how);
      if (!best || cost(result) < cost(*best)) best = std::move(result);
    } catch (const sf::LaunchError&) {
      pass_over();
    } catch (const sf::DeviceError&) {
      pass_over();
    }
  }
  if (!best) std::rethrow_exception(first_error);
  return static_cast<const sf::LaunchInfo&>(*best);
}

}  // namespace sfjit::runtime
