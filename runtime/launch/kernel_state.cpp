#include "runtime/launch/kernel_state.hpp"

#include <chrono>

#include "runtime/launch/autotune.hpp"
#include "runtime/launch/cores.hpp"
#include "support/cancellation.hpp"
#include "support/internals.hpp"

namespace sfjit::runtime {

sf::Kernel KernelState::wrap(trace::Definition definition) {
  auto kernel = sf::Internals::make<sf::Kernel>();
  sf::Internals::state(kernel) = std::make_shared<KernelState>(std::move(definition));
  return kernel;
}

KernelState& KernelState::of(const sf::Kernel& kernel) {
  if (!sf::Internals::state(kernel)) refuse("this kernel has been moved from");
  return *static_cast<KernelState*>(sf::Internals::state(kernel).get());
}

std::int64_t KernelState::generation() const {
  return definition_.generation ? static_cast<std::int64_t>(definition_.generation()) : 0;
}

std::shared_ptr<Specialization> KernelState::specialize(const Binding& binding,
                                                        sf::LaunchInfo& info,
                                                        const sf::Cancellation* cancellation) {
  const sf::Dim3 block = info.block.value_or(sf::Dim3());
  const Key key{binding.static_arguments(), {block.x, block.y, block.z, generation()}};
  if (auto known = specializations_.find(key)) return known;
  announce_long_work(cancellation);
  const auto start = std::chrono::steady_clock::now();
  const auto traced = std::make_shared<Specialization>(
      definition_, std::span(key.arguments.data(), key.arguments.size()), info.block, cancellation);
  info.time.trace += std::chrono::steady_clock::now() - start;
  return specializations_.insert(key, traced);
}

ResolvedLaunch KernelState::resolve(const sf::Launch& how, Binding binding,
                                    std::shared_ptr<const sf::Config> config, bool is_trial) {
  check_threads(how.threads);
  binding.complete(config.get());
  sf::LaunchInfo info{binding.grid(how), binding.block(how), std::move(config), {}, {}};
  std::shared_ptr<Specialization> specialization = specialize(binding, info, how.cancellation);
  info.signature = specialization->signature();
  specialization->apply_policy(/*may_warn=*/!is_trial);
  ResolvedLaunch launch{binding, std::move(specialization), binding.dynamic_arguments(),
                        std::move(info), how.cancellation};
  const std::span<const ir::RawArgument> arguments = launch.invocation().arguments;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (launch.kernel().parameters[at].element != ElementType::sf16)
      check_overlaps(launch.kernel(), arguments, at, arguments[at]);
  }
  return launch;
}

ResolvedLaunch KernelState::resolve(const sf::Launch& how,
                                    std::span<const sf::Argument> arguments) {
  const Binding binding(definition_, arguments);
  if (!definition_.tuning) return resolve(how, binding, nullptr);
  std::vector<std::int64_t> key = binding.tuning_key();
  key.push_back(generation());
  // A fixed grid may suit only some of the configs, so each new one is tried. The first winner
  // stays.
  const std::size_t own_size = key.size();
  if (const auto& grid = sf::Internals::size(how.grid))
    key.insert(key.end(), {grid->x, grid->y, grid->z});
  if (auto config = tunings_.find(key)) return resolve(how, binding, std::move(config));

  // The winner's trial did this launch's tracing and compiling.
  const sf::LaunchInfo trial = tune(*this, *definition_.tuning, how, binding);
  const auto winner = tunings_.insert({key.data(), key.data() + own_size}, trial.config);
  ResolvedLaunch launch = resolve(how, binding, tunings_.insert(key, winner));
  launch.info.cache = trial.cache;
  launch.info.time = {trial.time.trace, trial.time.compile, {}};
  return launch;
}

}  // namespace sfjit::runtime
