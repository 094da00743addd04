#include "runtime/launch/kernel_state.hpp"

#include <algorithm>
#include <chrono>

#include "runtime/api/buffer.hpp"
#include "runtime/launch/autotune.hpp"
#include "runtime/launch/policy.hpp"
#include "runtime/launch/snapshot.hpp"
#include "support/internals.hpp"
#include "text/text.hpp"

namespace sfjit::runtime {
namespace {

using Clock = std::chrono::steady_clock;

[[noreturn]] void raise_fault(const Prepared& launch, const ir::Trap& trap,
                              const sf::LaunchInfo& info) {
  const ir::Kernel& kernel = launch.kernel();
  const ir::Op& op = kernel[trap.op];
  std::string cause = "an integer is divided by zero";
  if (!op.is_division()) {
    const std::int64_t size =
        op.is_shared() ? kernel.shared[op.immediate] : launch.arguments[op.immediate].value;
    cause =
        fmt::format("{} at offset {} is outside {}, which has {}", op.info().spelling, trap.offset,
                    op.is_shared() ? "its shared tile" : "'" + kernel.memory_name(op) + "'",
                    counted(size, "element"));
  }
  const sf::Fault fault = to_fault(kernel, trap);
  const std::string message = fmt::format("{} in program ({}, {}, {}): {}", to_string(fault.kind),
                                          trap.program.x, trap.program.y, trap.program.z, cause);
  throw sf::DeviceError(op.place.describe(message), op.place.location(), fault, info);
}

void run_on_hardware(const Prepared& launch, sf::LaunchResult& result) {
  const std::shared_ptr<sf::Driver> driver = attached_driver();
  if (!driver) throw sf::DeviceError("atreides-hw has no driver; attach one, or use atreides-sim");
  const Clock::time_point start = Clock::now();
  result.counters = driver->launch(launch.trace(), result.grid, result.block,
                                   launch.binding.buffers(), launch.binding.scalars());
  result.time.launch = Clock::now() - start;
  result.exact = driver->exact();
}

}  // namespace

const Executable& Specialization::executable(sf::Backend backend, sf::LaunchInfo& info) {
  const std::scoped_lock lock(mutex_);
  std::optional<Executable>& slot = executables_.at(static_cast<std::size_t>(backend));
  if (slot) {
    if (backend != sf::Backend::interp && info.cache == sf::CacheOutcome::none)
      info.cache = sf::CacheOutcome::memory;
    return *slot;
  }
  const Clock::time_point start = Clock::now();
  Executable made(*kernel_, backend);
  info.time.compile += Clock::now() - start;
  info.cache = made.cache_outcome();
  return slot ? *slot : slot.emplace(std::move(made));
}

sf::Trace Prepared::trace() const {
  auto result = sf::Internals::make<sf::Trace>();
  sf::Internals::ir(result) = specialization.kernel();
  return result;
}

sf::Kernel KernelState::wrap(trace::Definition definition) {
  auto kernel = sf::Internals::make<sf::Kernel>();
  sf::Internals::state(kernel) = std::make_shared<KernelState>(std::move(definition));
  return kernel;
}

KernelState& KernelState::of(const sf::Kernel& kernel) {
  if (!sf::Internals::state(kernel)) refuse("this kernel has been moved from");
  return *static_cast<KernelState*>(sf::Internals::state(kernel).get());
}

Specialization& KernelState::specialize(const Binding& binding, sf::LaunchInfo& info,
                                        const sf::Cancellation* cancellation, bool is_trial) {
  const sf::Dim3 block = info.block.value_or(sf::Dim3());
  const Signature signature{binding.static_arguments(), {block.x, block.y, block.z}};
  std::unique_lock table_lock(mutex_);
  Specialization& found = specializations_[signature];
  table_lock.unlock();

  const std::scoped_lock lock(found.mutex_);
  if (!found.kernel_) {
    const Clock::time_point start = Clock::now();
    std::vector<trace::LiteralEvent> events;
    const auto on_literal = [&](const trace::LiteralEvent& event) {
      // An unrolled loop meets one literal many times.
      const auto is_same = [&](const trace::LiteralEvent& other) {
        return other.event == event.event && other.place.line == event.place.line;
      };
      if (std::ranges::any_of(events, is_same)) return;
      events.push_back(event);
      apply_policy(event.event, event.cause, event.place);
    };
    ir::Kernel traced = definition_.trace({{signature.arguments.data(), signature.arguments.size()},
                                           info.block,
                                           on_literal,
                                           cancellation});
    if (!found.kernel_) found.kernel_ = std::make_shared<const ir::Kernel>(std::move(traced));
    found.literal_events_ = std::move(events);
    found.has_warned_ = !is_trial;
    info.time.trace += Clock::now() - start;
    return found;
  }
  // A trace that was made under a lenient policy must not get past a strict one.
  for (const trace::LiteralEvent& event : found.literal_events_) {
    if (!found.has_warned_ || action_for(event.event) == sf::Action::raise)
      apply_policy(event.event, event.cause, event.place);
  }
  found.has_warned_ = found.has_warned_ || !is_trial;
  return found;
}

Prepared KernelState::prepare(const sf::Launch& how, Binding binding,
                              std::shared_ptr<const sf::Config> config, bool is_trial) {
  if (how.threads < 0) refuse("the number of threads cannot be {}", how.threads);
  binding.complete(config.get());
  sf::LaunchInfo info{binding.grid(how), binding.block(how), std::move(config), {}, {}};
  Specialization& specialization = specialize(binding, info, how.cancellation, is_trial);
  return {binding, specialization, binding.dynamic_arguments(), std::move(info), how.cancellation};
}

Prepared KernelState::prepare(const sf::Launch& how, std::span<const sf::Argument> arguments) {
  const Binding binding(definition_, arguments);
  if (!definition_.tuning) return prepare(how, binding, nullptr);
  const std::scoped_lock lock(tuning_mutex_);
  std::shared_ptr<const sf::Config>& config = tunings_[binding.tuning_key()];
  if (config) return prepare(how, binding, config);

  // The winner's trial did this launch's tracing and compiling.
  const sf::LaunchInfo trial = tune(*this, definition_.tuning->configs, how, binding);
  config = trial.config;
  Prepared launch = prepare(how, binding, config);
  launch.info.cache = trial.cache;
  launch.info.time = {trial.time.trace, trial.time.compile, {}};
  return launch;
}

sf::LaunchResult execute(const Prepared& launch, const sf::Launch& how) {
  sf::LaunchResult result{launch.info, {}};
  if (launch.binding.device() != sf::Device()) {
    run_on_hardware(launch, result);
    return result;
  }
  const Executable& executable = launch.specialization.executable(how.backend, result);
  const Clock::time_point start = Clock::now();
  const ir::Outcome outcome = executable.run(launch.invocation(), {.most = how.threads});
  result.time.launch = Clock::now() - start;
  result.threads = outcome.threads;
  result.counters = outcome.counters;
  if (outcome.trap) raise_fault(launch, *outcome.trap, result);
  if (outcome.cancelled)
    throw sf::CancelledError("the launch was cancelled; the buffers hold what it had written");
  return result;
}

sf::LaunchResult execute_on_copies(Prepared launch, const sf::Launch& how) {
  const Snapshot snapshot(launch.invocation().arguments, launch.binding.device());
  std::vector<sf::Buffer> copies;
  for (const sf::Buffer& buffer : launch.binding.buffers())
    copies.push_back(snapshot.copy_of(buffer));
  launch.binding.replace_buffers(copies);
  launch.arguments = launch.binding.dynamic_arguments();
  return execute(launch, how);
}

}  // namespace sfjit::runtime
