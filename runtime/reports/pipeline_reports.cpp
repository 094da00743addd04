#include "runtime/reports/pipeline_reports.hpp"

#include <algorithm>

#include "runtime/reports/compare.hpp"
#include "runtime/reports/measurement.hpp"
#include "runtime/reports/reports.hpp"

namespace sfjit::runtime {
namespace {

using pipeline::Replay;
using Role = pipeline::Storage::Role;

/// Calls `look(index, launch)` before each step is interpreted, for as long as that gives true and
/// no step faults.
template <class Look>
void replay_steps(const Replay& replay, const sf::CallOptions& how, Look look) {
  const sf::PolicyScope off(sf::Policy::all(sf::Action::ignore));
  for (std::size_t index = 0; const pipeline::Step& step : replay.definition().steps) {
    const Replay::Launch launch(replay, step, step.label, how);
    const ResolvedLaunch resolved = launch.resolve();
    if (!look(index++, resolved)) return;
    const ir::Outcome outcome = Executable({resolved.specialization->kernel(), sf::Backend::interp})
                                    .run(resolved.invocation());
    if (outcome.cancelled) throw sf::CancelledError("cancelled");
    if (outcome.trap) return;
  }
}

sf::AccuracyReport::Written compare_output(const sf::Port& port, const sf::Buffer& output,
                                           TwinStore& store) {
  const std::vector<std::int64_t> elements = output.ints();
  std::vector<double> twins(elements.size());
  store.read(output, twins.data());
  Comparison comparison;
  for (std::size_t at = 0; at < elements.size(); ++at) comparison.add(elements[at], twins[at]);
  return comparison.written(port.name);
}

}  // namespace

std::optional<std::string> check(const pipeline::Engine& engine, const Replay& replay,
                                 const sf::CallOptions& how) {
  std::optional<std::string> found;
  replay_steps(replay, how, [&](std::size_t index, const ResolvedLaunch& launch) {
    const Executable& tested = *engine.code(how)[index];
    const auto difference =
        check(launch, tested,
              {.backend = how.backend, .threads = how.threads, .cancellation = how.cancellation});
    if (difference) found = fmt::format("in {}, {}", engine.step_name(index), *difference);
    return !found;
  });
  return found;
}

sf::PipelineEvents gather_events(const Replay& replay, const sf::CallOptions& how) {
  sf::PipelineEvents report{replay.definition().name, {}};
  replay_steps(replay, how, [&](std::size_t, const ResolvedLaunch& launch) {
    report.steps.push_back(gather_events(launch));
    return true;
  });
  return report;
}

void give_zeros_their_twins(const Replay& replay, const sf::Twins& twins) {
  for (std::size_t at = 0; const pipeline::Storage& storage : replay.definition().storages) {
    const sf::Buffer& buffer = replay.storages()[at++];
    if (storage.role == Role::input) continue;
    const std::vector<double> values = twins.get(buffer);
    if (std::ranges::count(values, 0) == buffer.size()) twins.set(buffer, values);
  }
}

sf::PipelineAccuracy measure(const Replay& replay, const sf::CallOptions& how,
                             const sf::Progress& progress) {
  const pipeline::Definition& definition = replay.definition();
  const sf::Twins twins;
  TwinStore& store = TwinStore::of(twins);
  if (const sf::AccuracyScope* const scope = sf::AccuracyScope::current()) {
    for (const sf::Buffer& buffer : replay.storages())
      store.copy(TwinStore::of(scope->twins()), buffer, buffer);
  }
  give_zeros_their_twins(replay, twins);

  sf::PipelineAccuracy report{definition.name, {}, {}};
  replay_steps(replay, how, [&](std::size_t index, const ResolvedLaunch& launch) {
    const auto share = [&](double done) {
      progress((static_cast<double>(index) + done) / static_cast<double>(definition.steps.size()));
    };
    const Measurement measurement(launch, store, progress ? share : sf::Progress());
    measurement.keep_twins(store);
    report.steps.push_back(measurement.report());
    return true;
  });
  if (!report.steps.empty() && report.steps.back().fault) return report;
  for (const sf::Buffer& output : replay.outputs())
    report.outputs.push_back(
        compare_output(definition.outputs[report.outputs.size()], output, store));
  return report;
}

}  // namespace sfjit::runtime
