#include "runtime/autotune.hpp"

#include <exception>

#include "runtime/snapshot.hpp"
#include "sfjit/errors.hpp"
#include "sfjit/policy.hpp"

namespace sfjit::runtime {
namespace {

sf::LaunchResult trial(KernelState& kernel, const sf::Launch& how, const Binding& binding, std::shared_ptr<const sf::Config> config) {
  Prepared launch = kernel.prepare(how, binding, std::move(config), /*is_trial=*/true);
  const Snapshot snapshot(launch.invocation().arguments, binding.device());
  std::vector<sf::Buffer> copies;
  for (const sf::Buffer& buffer : binding.buffers()) copies.push_back(snapshot.copy_of(buffer));
  launch.binding.replace_buffers(copies);
  launch.arguments = launch.binding.dynamic_arguments();
  return execute(launch, how);
}

}  // namespace

std::shared_ptr<const sf::Config> tune(KernelState& kernel, std::span<const sf::Config> configs, const sf::Launch& how, const Binding& binding) {
  const sf::PolicyScope off(sf::Policy::all(sf::Action::ignore));
  const auto cost = [](const sf::LaunchResult& result) { return std::pair(result.counters.cycles(), result.time.launch); };
  std::optional<sf::LaunchResult> best;
  std::exception_ptr first_error;
  const auto pass_over = [&] {
    if (!first_error) first_error = std::current_exception();
  };
  for (const sf::Config& config : configs) {
    try {
      sf::LaunchResult result = trial(kernel, how, binding, std::make_shared<const sf::Config>(config));
      if (!best || cost(result) < cost(*best)) best = std::move(result);
    } catch (const sf::LaunchError&) {
      pass_over();
    } catch (const sf::DeviceError&) {
      pass_over();
    }
  }
  if (!best) std::rethrow_exception(first_error);
  return best->config;
}

}  // namespace sfjit::runtime
