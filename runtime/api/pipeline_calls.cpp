// The calls of an sf::Pipeline, plain and prepared.
#include <cstring>

#include "runtime/api/pipeline.hpp"
#include "runtime/api/port.hpp"
#include "runtime/launch/cores.hpp"
#include "runtime/launch/policy.hpp"
#include "runtime/pipeline/recorder.hpp"
#include "runtime/reports/pipeline_reports.hpp"
#include "support/counters.hpp"
#include "support/float_mode.hpp"
#include "support/per_thread.hpp"

namespace sf {

using namespace sfjit;
using runtime::PerParameter;
using runtime::PipelineState;

namespace {

std::unique_lock<std::recursive_mutex> turn_at(PipelineState& own) {
  return own.state.empty() ? std::unique_lock<std::recursive_mutex>() : std::unique_lock(own.turn);
}

/// Its steps become the recording's, under the label that the call has.
CallResult call_while_recording(PipelineState& own, std::span<const Buffer> inputs,
                                pipeline::Recorder& recorder) {
  std::vector<Buffer> state;
  for (const Buffer& buffer : own.state) state.push_back(recorder.stand_in_for(buffer));
  const pipeline::Replay replay(own.engine->definition(), own.kernels, inputs, state);
  const std::string outer = text_of(current_label());
  for (const pipeline::Step& step : replay.definition().steps) {
    const char* const between = outer.empty() || step.label.empty() ? "" : "/";
    const pipeline::Replay::Launch launch(replay, step, outer + between + step.label, {});
    recorder.add_launch(launch.resolve());
  }
  for (const pipeline::View& view : replay.definition().output_views) {
    // A later call would change what this one has returned.
    if (replay.definition().storages[view.storage].role == pipeline::Storage::Role::state)
      refuse("'{}' returns its state, and so cannot be part of another pipeline",
             replay.definition().name);
  }
  return {replay.outputs(), {}};
}

/// Each launch is measured, as it would be by itself.
CallResult call_in_accuracy_scope(PipelineState& own, std::span<const Buffer> inputs,
                                  const CallOptions& how) {
  const auto turn = turn_at(own);
  const pipeline::Replay replay(own.engine->definition(), own.kernels, inputs, own.state);
  runtime::give_zeros_their_twins(replay, AccuracyScope::current()->twins());
  CallResult result;
  for (int number = 0; const pipeline::Step& step : replay.definition().steps) {
    const std::string label =
        fmt::format("step {}{}{}", ++number, step.label.empty() ? "" : ", ", step.label);
    const pipeline::Replay::Launch launch(replay, step, label, how);
    const LaunchResult launched = launch.kernel.launch(launch.how, launch.arguments);
    accumulate(result.counters, launched.counters);
    result.threads = std::max(result.threads, launched.threads);
  }
  for (const Buffer& output : replay.outputs()) result.outputs.push_back(output.copy());
  return result;
}

pipeline::Ending run(PipelineState& own, const pipeline::Call& call) {
  const auto turn = turn_at(own);
  // A warning's handler may call another pipeline, which must then find no workspace in use.
  pipeline::Workspace workspace = std::exchange(per_thread<pipeline::Workspace>(), {});
  const pipeline::Ending ending = own.engine->run(call, workspace);
  per_thread<pipeline::Workspace>() = std::move(workspace);
  return ending;
}

[[noreturn]] void raise_fault(const pipeline::Engine& engine, std::size_t index,
                              const ir::Trap& trap) {
  const pipeline::Step& step = engine.definition().steps[index];
  const ir::Kernel& kernel = engine.definition().kernel_of(step);
  const std::vector<ir::RawArgument> sizes = step.sizes();
  runtime::raise_fault(kernel, {step.grid, sizes}, trap, {step.grid, kernel.block},
                       engine.step_name(index));
}

}  // namespace

CallResult Pipeline::call(std::span<const Argument> inputs, const CallOptions& how) const {
  const DefaultFloatMode float_mode;
  PipelineState& own = PipelineState::of(*this);
  const pipeline::Engine& engine = *own.engine;
  const std::vector<Buffer> buffers = own.bind(inputs);
  runtime::check_threads(how.threads);
  if (pipeline::Recorder* const recorder = pipeline::Recorder::active())
    return call_while_recording(own, buffers, *recorder);
  if (AccuracyScope::current()) return call_in_accuracy_scope(own, buffers, how);

  CallResult result{pipeline::zeros_for(engine.definition().outputs), {}};
  PerParameter<const void*> from;
  PerParameter<void*> to;
  for (const Buffer& buffer : buffers) from.push_back(buffer.address());
  for (const Buffer& output : result.outputs) to.push_back(output.address());
  std::vector<std::pair<std::size_t, Counters>> events;
  const pipeline::Ending ending = run(own, {.inputs = {from.data(), from.size()},
                                            .outputs = {to.data(), to.size()},
                                            .state = own.state,
                                            .policy = current_policy(),
                                            .how = how,
                                            .events = &events});

  for (const auto& [step, counters] : events) {
    const pipeline::Step& at_fault = engine.definition().steps[step];
    const PolicyScope policy(at_fault.policy_within(current_policy()));
    runtime::apply_policy(engine.step_name(step), counters, {{at_fault.grid}, ending.counters});
  }
  if (ending.trap) raise_fault(engine, ending.step, *ending.trap);
  if (ending.cancelled) {
    throw CancelledError(fmt::format("{} was cancelled; the state holds what had been written",
                                     engine.step_name(ending.step)));
  }
  result.counters = ending.counters;
  result.threads = ending.threads;
  return result;
}

void Pipeline::warm_up(const CallOptions& how) const {
  const DefaultFloatMode float_mode;
  PipelineState::of(*this).engine->code(how);
}

Buffer Pipeline::only_output(std::span<const Argument> inputs) const {
  if (outputs().size() != 1)
    refuse("'{}' has {} outputs; Pipeline::call gives them all", name(), outputs().size());
  return call(inputs).outputs[0];
}

class PreparedPipeline::State {
 public:
  State(std::shared_ptr<const pipeline::Engine> engine, const CallOptions& how)
      : engine_(std::move(engine)),
        backend_(how.backend),
        tiles_(engine_->prepare(how)),
        state_(engine_->new_state()) {
    engine_->fit(workspace_);
    workspace_.arena.touch();
    reset();
  }

  void reset() const noexcept {
    for (const Buffer& buffer : state_)
      std::memset(buffer.address(), 0, buffer.size() * size_in_bytes(buffer.element_type()));
  }

  Result run(std::span<const InputMemory> inputs, std::span<const OutputMemory> outputs,
             const Cancellation* cancellation) {
    const DefaultFloatMode float_mode;
    runtime::check_port_memory(engine_->definition(), inputs, outputs);
    std::ranges::transform(inputs, inputs_.begin(), &InputMemory::data);
    std::ranges::transform(outputs, outputs_.begin(), &OutputMemory::data);
    const pipeline::Ending ending = engine_->run(
        {inputs_, outputs_, state_, policy_, {backend_, 1, cancellation}, &tiles_}, workspace_);
    const pipeline::Definition& definition = engine_->definition();
    if (ending.trap)
      return {
          {.fault = to_fault(definition.kernel_of(definition.steps[ending.step]), *ending.trap)},
          ending.step};
    if (ending.cancelled) return {{.cancelled = true}, ending.step};
    return {{ending.counters, ending.raised},
            ending.raised ? std::optional(ending.step) : std::nullopt};
  }

 private:
  const std::shared_ptr<const pipeline::Engine> engine_;
  const Backend backend_;
  const Policy policy_ = current_policy();
  runtime::Scratch tiles_;
  const std::vector<Buffer> state_;
  pipeline::Workspace workspace_;
  std::vector<const void*> inputs_ = std::vector<const void*>(engine_->definition().inputs.size());
  std::vector<void*> outputs_ = std::vector<void*>(engine_->definition().outputs.size());
};

PreparedPipeline Pipeline::prepare(const CallOptions& how) const {
  const DefaultFloatMode float_mode;
  runtime::check_can_prepare(how.backend);
  return PreparedPipeline(
      std::make_unique<PreparedPipeline::State>(PipelineState::of(*this).engine, how));
}

PreparedPipeline::PreparedPipeline(std::unique_ptr<State> state) : state_(std::move(state)) {}
PreparedPipeline::PreparedPipeline(PreparedPipeline&&) noexcept = default;
PreparedPipeline& PreparedPipeline::operator=(PreparedPipeline&&) noexcept = default;
PreparedPipeline::~PreparedPipeline() = default;

PreparedPipeline::Result PreparedPipeline::run(std::span<const InputMemory> inputs,
                                               std::span<const OutputMemory> outputs,
                                               const Cancellation* cancellation) {
  if (!state_) refuse("this prepared pipeline has been moved from");
  return state_->run(inputs, outputs, cancellation);
}

void PreparedPipeline::reset() noexcept {
  if (state_) state_->reset();
}

}  // namespace sf
