#include <algorithm>
#include <numeric>

#include "files/text.hpp"
#include "runtime/pipeline/specialize.hpp"
#include "runtime/reports/line_table.hpp"
#include "runtime/reports/pipeline_reports.hpp"
#include "runtime/reports/reports.hpp"

namespace sfjit::runtime {
namespace {

using Role = pipeline::Storage::Role;
using Times = std::vector<std::chrono::nanoseconds>;

std::string time_table(const pipeline::Definition& definition, const Times& times) {
  const auto microseconds = [](std::chrono::duration<double, std::micro> time) {
    return time.count();
  };
  const double total = microseconds(std::reduce(times.begin(), times.end()));
  std::vector<std::vector<std::string>> rows{{"step", "time", "share", "| " + definition.name}};
  for (const pipeline::Step& step : definition.steps) {
    const bool has_run = rows.size() <= times.size();
    const double own = has_run ? microseconds(times[rows.size() - 1]) : 0;
    rows.push_back({std::to_string(rows.size()),
                    has_run ? fmt::format("{:.2f} us", own) : "not run",
                    has_run && total > 0 ? fmt::format("{:.1f}%", 100 * own / total) : "",
                    "| " + labelled(step.label, definition.kernel_of(step).name)});
  }
  return aligned(rows);
}

std::string memory_summary(const pipeline::Engine& engine) {
  const auto bytes_of = [&](Role role) {
    std::int64_t bytes = 0;
    for (const pipeline::Storage& storage : engine.definition().storages)
      bytes += storage.role == role ? storage.bytes() : 0;
    return bytes;
  };
  return fmt::format("It has {} of constants and {} of state. Its temporaries share {}.\n",
                     counted(bytes_of(Role::constant), "byte"), bytes_of(Role::state),
                     engine.plan().arena_bytes);
}

}  // namespace

Times time_steps(const pipeline::Engine& engine, std::span<const sf::Buffer> inputs,
                 std::span<const sf::Buffer> state, const sf::CallOptions& how) {
  constexpr int least_calls = 2, most_calls = 200;
  constexpr auto enough = std::chrono::milliseconds(100);
  const std::vector<sf::Buffer> outputs = pipeline::zeros_for(engine.definition().outputs);
  std::vector<const void*> from;
  std::vector<void*> to;
  for (const sf::Buffer& input : inputs) from.push_back(input.address());
  for (const sf::Buffer& output : outputs) to.push_back(output.address());

  pipeline::Workspace workspace;
  Times best, latest;
  std::chrono::nanoseconds spent{};
  for (int call = 0; call < least_calls || (call < most_calls && spent < enough); ++call) {
    std::vector<sf::Buffer> copies(state.size());
    std::ranges::transform(state, copies.begin(), &sf::Buffer::copy);
    latest.clear();
    const pipeline::Call timed{from, to,      copies,  sf::Policy::all(sf::Action::ignore),
                               how,  nullptr, nullptr, &latest};
    if (engine.run(timed, workspace).cancelled) throw sf::CancelledError("cancelled");
    spent = std::reduce(latest.begin(), latest.end(), spent);
    best.resize(latest.size(), std::chrono::nanoseconds::max());
    for (std::size_t step = 0; step < best.size(); ++step)
      best[step] = std::min(best[step], latest[step]);
  }
  return best;
}

std::string explain(const pipeline::Engine& engine, const pipeline::Replay& replay,
                    std::span<const sf::Buffer> inputs, std::span<const sf::Buffer> state,
                    const sf::CallOptions& how) {
  const pipeline::Definition& definition = engine.definition();
  std::string text =
      time_table(definition, time_steps(engine, inputs, state, how)) + memory_summary(engine);

  const auto [kernels, kernel_of_step] = pipeline::specialize(definition);
  std::map<std::size_t, std::size_t> first_steps;  // by kernel
  for (std::size_t number = 1; const pipeline::Step& step : definition.steps) {
    const std::size_t kernel = kernel_of_step[number - 1];
    const auto [first, is_first] = first_steps.try_emplace(kernel, number);
    const pipeline::Replay::Launch launch(replay, step, step.label, how);
    const ResolvedLaunch resolved = launch.resolve();
    const Executable& executable = *engine.code({.cancellation = how.cancellation})[number - 1];
    text += fmt::format(
        "\nStep {}, {}", number++,
        is_first ? explain(kernels[kernel], resolved.invocation())
                 : fmt::format("{}: the code of step {}\n",
                               labelled(step.label, resolved.kernel().name), first->second));
    text += explain_threads(executable, resolved.invocation(), engine.threading(how));
  }
  return text;
}

}  // namespace sfjit::runtime
