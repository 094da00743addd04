#include "runtime/pipeline/engine.hpp"

#include <cstring>

#include "runtime/launch/cores.hpp"
#include "runtime/launch/policy.hpp"
#include "runtime/pipeline/specialize.hpp"
#include "support/cancellation.hpp"
#include "support/counters.hpp"

namespace sfjit::pipeline {

using Role = Storage::Role;
using Clock = std::chrono::steady_clock;

namespace {

Specialized as_traced(const Definition& pipeline) {
  Specialized steps{pipeline.kernels};
  for (const Step& step : pipeline.steps) steps.kernel_of_step.push_back(step.kernel);
  return steps;
}

runtime::Threading threading_of(int most, bool are_awake) {
  constexpr double short_step = 1.5e6;  // which gains only from threads that need no waking
  return {most, are_awake ? short_step : runtime::Threading().least_work};
}

}  // namespace

Engine::Engine(Definition pipeline)
    : pipeline_(std::move(pipeline)),
      plan_(make_plan(pipeline_)),
      is_proved_(pipeline_.steps.size()) {
  for (const Step& step : pipeline_.steps) {
    step_names_.push_back(pipeline_.step_name(step_names_.size()));
    most_arguments_ = std::max(most_arguments_, step.arguments.size());
  }
}

std::vector<sf::Buffer> Engine::new_state() const {
  std::vector<sf::Buffer> state;
  for (const Storage& storage : pipeline_.storages) {
    if (storage.role == Role::state)
      state.push_back(sf::Device().alloc({storage.size}, storage.type));
  }
  return state;
}

const Engine::Code& Engine::code(const sf::CallOptions& how) const {
  WriteOnce<Code>& slot = code_.at(static_cast<std::size_t>(how.backend));
  if (const Code* known = slot.get()) return *known;
  // The other backends are what the JIT is held to, so they take the kernels as they were traced.
  const Specialized steps =
      how.backend == sf::Backend::jit ? specialize(pipeline_) : as_traced(pipeline_);

  Code by_kernel;
  for (const runtime::SharedKernel& kernel : steps.kernels) {
    by_kernel.push_back(std::make_shared<const runtime::Executable>(
        runtime::Recipe{kernel, how.backend}, how.cancellation));
  }
  auto code = std::make_unique<Code>();
  for (const std::size_t kernel : steps.kernel_of_step) code->push_back(by_kernel[kernel]);
  return slot.set(std::move(code));
}

runtime::Scratch Engine::prepare(const sf::CallOptions& how) const {
  runtime::Scratch tiles;
  for (const auto& executable : code(how)) executable->prepare(how.cancellation, tiles);
  return tiles;
}

void Engine::fit(Workspace& workspace) const {
  workspace.arena.reserve(plan_.arena_bytes);
  if (workspace.addresses.size() < pipeline_.storages.size())
    workspace.addresses.resize(pipeline_.storages.size());
  if (workspace.arguments.size() < most_arguments_) workspace.arguments.resize(most_arguments_);
}

void Engine::place_storages(const Call& call, bool is_shared, Workspace& workspace) const {
  char* const arena =
      workspace.arena.reserve(is_shared ? plan_.shared_arena_bytes : plan_.arena_bytes);
  const sf::Buffer* next_state = call.state.data();
  for (std::size_t at = 0; at < pipeline_.storages.size(); ++at) {
    const Storage& storage = pipeline_.storages[at];
    const Home& home = plan_.homes[at];
    void* address = arena + (is_shared ? home.shared_offset : home.offset);
    if (storage.role == Role::state) address = next_state++->address();
    if (storage.role == Role::constant && storage.contents) address = storage.contents->address();
    if (home.output) address = call.outputs[*home.output];
    workspace.addresses[at] = static_cast<std::byte*>(address);
  }
  for (std::size_t at = 0; at < call.inputs.size(); ++at) {
    workspace.addresses[pipeline_.input_views[at].storage] =
        static_cast<std::byte*>(const_cast<void*>(call.inputs[at]));
  }
}

void Engine::start_temporaries(std::size_t step, const Workspace& workspace) const {
  for (const auto& [storage, first, length, count, pitch] : plan_.starting[step]) {
    const std::optional<sf::Buffer>& contents = pipeline_.storages[storage].contents;
    for (std::int64_t at = first, left = count; left > 0; at += pitch, --left) {
      std::byte* const to = workspace.addresses[storage] + at;
      if (contents) {
        std::memcpy(to, static_cast<const std::byte*>(contents->address()) + at, length);
      } else {
        std::memset(to, 0, length);
      }
    }
  }
}

std::byte* Engine::address_of(const View& view, const Workspace& workspace) const {
  return element_address(pipeline_.storages[view.storage].type, workspace.addresses[view.storage],
                         view.start);
}

bool Engine::keeps_threads_busy(const sf::CallOptions& how) const {
  if (parallel_work_ < 0) {
    const Code& executables = code(how);
    double total = 0;
    for (std::size_t at = 0; const Step& step : pipeline_.steps) {
      const std::vector<ir::RawArgument> sizes = step.sizes();
      const ir::Invocation invocation{step.grid, sizes};
      const double work = executables[at++]->most_work(invocation);
      if (invocation.programs() > 1 && work >= runtime::Threading().least_work) total += work;
    }
    parallel_work_ = total;
  }
  constexpr double long_call = 1e8;
  return parallel_work_ >= long_call && runtime::thread_count(how.threads) > 1;
}

runtime::Threading Engine::threading(const sf::CallOptions& how) const {
  return threading_of(how.threads, keeps_threads_busy(how));
}

Ending Engine::run(const Call& call, Workspace& workspace) const {
  const Code& executables = code(call.how);
  const bool is_shared = !call.tiles && keeps_threads_busy(call.how);
  runtime::Threading threads = threading_of(call.how.threads, is_shared);
  fit(workspace);
  place_storages(call, is_shared, workspace);

  Ending ending;
  for (const Step& step : pipeline_.steps) {
    const Clock::time_point start = call.times ? Clock::now() : Clock::time_point();
    start_temporaries(ending.step, workspace);
    const std::span arguments = std::span(workspace.arguments).first(step.arguments.size());
    for (std::size_t at = 0; const auto& [view, value, rounded_off] : step.arguments)
      arguments[at++] = {view ? address_of(*view, workspace) : nullptr, value};

    const runtime::Executable& executable = *executables[ending.step];
    const ir::Invocation invocation{step.grid, arguments, call.how.cancellation};
    threads.is_proved = &is_proved_[ending.step];
    const ir::Outcome outcome = call.tiles ? executable.run_prepared(invocation, *call.tiles)
                                           : executable.run(invocation, threads);
    if (call.times) call.times->push_back(Clock::now() - start);
    if (outcome.trap || outcome.cancelled) {
      ending.trap = outcome.trap;
      ending.cancelled = outcome.cancelled;
      return ending;
    }

    const sf::Counters& counters = outcome.counters;
    accumulate(ending.counters, counters);
    ending.threads = std::max(ending.threads, outcome.threads);
    if ((counters.saturated | counters.div0 | counters.invalid) != 0) {
      if (call.events) call.events->emplace_back(ending.step, counters);
      ending.raised = runtime::raised_event(step.policy_within(call.policy), counters);
      if (ending.raised) return ending;
    }
    ++ending.step;
  }

  start_temporaries(ending.step, workspace);
  for (const std::size_t output : plan_.copied_outputs) {
    const View& view = pipeline_.output_views[output];
    std::copy_n(address_of(view, workspace),
                view.size * size_in_bytes(pipeline_.outputs[output].type),
                static_cast<std::byte*>(call.outputs[output]));
  }
  return ending;
}

}  // namespace sfjit::pipeline
