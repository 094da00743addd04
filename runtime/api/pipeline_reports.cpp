// The reports of an sf::Pipeline.
#include "runtime/reports/pipeline_reports.hpp"

#include "runtime/api/pipeline.hpp"
#include "runtime/launch/cores.hpp"
#include "support/cancellation.hpp"
#include "support/float_mode.hpp"

namespace sf {

using namespace sfjit;
using runtime::PipelineState;

namespace {

/// The next call, on a copy of the state.
struct DryRun {
  DryRun(const Pipeline& pipeline, std::vector<Buffer> given, const CallOptions& how)
      : own(PipelineState::of(pipeline)),
        inputs(std::move(given)),
        state(own.copy_of_state()),
        replay(own.engine->definition(), own.kernels, inputs, state) {
    runtime::check_threads(how.threads);
    std::ranges::for_each(inputs, &Buffer::check_host_access);
    announce_long_work(how.cancellation);
  }

  DryRun(const Pipeline& pipeline, std::span<const Argument> given, const CallOptions& how)
      : DryRun(pipeline, PipelineState::of(pipeline).bind(given), how) {}

  const DefaultFloatMode float_mode;
  PipelineState& own;
  const std::vector<Buffer> inputs, state;
  const pipeline::Replay replay;
};

}  // namespace

std::optional<std::string> Pipeline::check(std::span<const Argument> inputs,
                                           const CallOptions& how) const {
  const DryRun run(*this, inputs, how);
  return runtime::check(*run.own.engine, run.replay, how);
}

std::string Pipeline::explain(std::span<const Argument> inputs, const CallOptions& how) const {
  const DryRun run(
      *this,
      inputs.empty() ? pipeline::zeros_for(this->inputs()) : PipelineState::of(*this).bind(inputs),
      how);
  return runtime::explain(*run.own.engine, run.replay, run.inputs, run.state, how);
}

std::vector<std::chrono::nanoseconds> Pipeline::time_steps(std::span<const Argument> inputs,
                                                           const CallOptions& how) const {
  const DryRun run(*this, inputs, how);
  return runtime::time_steps(*run.own.engine, run.inputs, run.state, how);
}

PipelineEvents Pipeline::events(std::span<const Argument> inputs, const CallOptions& how) const {
  return runtime::gather_events(DryRun(*this, inputs, how).replay, how);
}

PipelineAccuracy Pipeline::accuracy(std::span<const Argument> inputs, const CallOptions& how,
                                    const Progress& progress) const {
  return runtime::measure(DryRun(*this, inputs, how).replay, how, progress);
}

PipelineProof Pipeline::prove(const DataRanges& ranges, const Cancellation* cancellation,
                              const Progress& progress) const {
  const DefaultFloatMode float_mode;
  return runtime::prove(*PipelineState::of(*this).engine, ranges, cancellation, progress);
}

}  // namespace sf
