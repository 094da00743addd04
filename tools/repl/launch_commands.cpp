// The commands that look at a launch. None of them changes its buffers.
#include <algorithm>
#include <iterator>
#include <sstream>

#include "files/buffers.hpp"
#include "files/errors.hpp"
#include "files/progress_line.hpp"
#include "files/text.hpp"
#include "lang/objects.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "tools/common/range_option.hpp"
#include "tools/repl/buffer_object.hpp"
#include "tools/repl/commands.hpp"
#include "tools/repl/console.hpp"
#include "tools/repl/pipeline_object.hpp"

namespace sfjit::repl {
namespace {

/// A pipeline by itself stands for a call with no inputs.
bool with_launch(Session& session, const std::string& text, const Launcher::Actions& actions) {
  lang::Context context = session.new_context();
  lang::Value value;
  if (session.launcher.intercept(actions, [&] { value = session.evaluate(context, text); }) > 0)
    return true;
  const auto* object = value.object<PipelineObject>();
  if (!object)
    files::reject("'{}' launches nothing; a launch looks like kernel[grid](arguments)", text);
  actions.on_call({object->pipeline,
                   {.backend = session.launcher.backend, .cancellation = context.cancellation},
                   {}});
  return true;
}

/// `run` gives the time and the cycles of one run.
template <class Run>
void time_runs(const std::string& name, sf::Backend backend, Run run) {
  using namespace std::chrono_literals;
  constexpr std::size_t most_runs = 1000;
  constexpr auto enough = 300ms;
  std::vector<std::chrono::nanoseconds> times;
  std::uint64_t cycles = 0;
  for (const auto start = std::chrono::steady_clock::now();
       times.size() < most_runs && std::chrono::steady_clock::now() - start < enough;)
    std::tie(times.emplace_back(), cycles) = run();
  std::ranges::sort(times);
  say(fmt::format("{}: best {}, median {}, over {} of {} cycles on {}\n", name,
                  files::format_time(times.front()), files::format_time(times[times.size() / 2]),
                  counted(times.size(), "run"), cycles, to_string(backend)));
}

void time_on_copies(const PendingLaunch& launch) {
  const runtime::ResolvedLaunch resolved =
      runtime::KernelState::of(launch.kernel).resolve(launch.how, launch.arguments);
  time_runs(launch.kernel.name(), launch.how.backend, [&] {
    const runtime::Snapshot copies(resolved.kernel(), resolved.invocation().arguments,
                                   resolved.binding.device());
    const sf::LaunchResult result = runtime::execute_on_copies(resolved, copies, launch.how);
    return std::pair(result.time.launch, result.counters.cycles());
  });
}

void time_calls(const PendingCall& call) {
  const sf::PolicyScope off(sf::Policy::all(sf::Action::ignore));
  call.pipeline.warm_up(call.how);
  time_runs(call.pipeline.name(), call.how.backend, [&] {
    const sf::Pipeline copy = call.pipeline.copy();
    const auto start = std::chrono::steady_clock::now();
    const std::uint64_t cycles = copy.call(call.inputs, call.how).counters.cycles();
    return std::pair(std::chrono::steady_clock::now() - start, cycles);
  });
}

template <class Checked, class Options>
void check(const Checked& checked, Options how, std::span<const sf::Argument> arguments) {
  if (how.backend == sf::Backend::interp) how.backend = sf::Backend::jit;
  std::optional<std::string> difference;
  if constexpr (std::same_as<Checked, sf::Kernel>) {
    difference = checked.check(how, arguments);
  } else {
    difference = checked.check(arguments, how);
  }
  if (difference) files::reject("{} differs: {}", checked.name(), *difference);
  say(fmt::format("{}: {} and interp agree on every buffer, counter and fault\n", checked.name(),
                  to_string(how.backend)));
}

/// Among the built-in names, so that no variable of the user's is lost.
void keep_counterexample(Session& session,
                         const std::map<std::string, std::variant<sf::Buffer, sf::Scalar>>& found) {
  lang::Context context = session.new_context();
  auto arguments = lang::make<lang::Dict>();
  std::string example;
  for (const auto& [name, argument] : found) {
    const auto* buffer = std::get_if<sf::Buffer>(&argument);
    arguments->insert(context, lang::make<lang::String>(name),
                      buffer ? lang::Value(lang::make<BufferObject>(*buffer))
                             : lang::Code{std::get<sf::Scalar>(argument).code()});
    if (buffer && example.empty())
      example =
          fmt::format(R"(; to keep it, sf.write("bad-{0}.npy", counterexample["{0}"]))", name);
  }
  session.environment->builtins().variables["counterexample"] = arguments;
  say(fmt::format("It is in the dict counterexample{}\n", example));
}

}  // namespace

bool show_trace(Session& session, const std::string& kernel, sf::Form form) {
  if (form == sf::Form::c && session.launcher.backend == sf::Backend::portable)
    form = sf::Form::portable_c;
  lang::Context context = session.new_context();
  lang::Value value;
  const auto show = [&](const PendingLaunch& launch) {
    say(launch.kernel.tune(launch.how, launch.arguments).emit(form, context.cancellation));
  };
  const auto show_steps = [&](const PendingCall& call) {
    for (std::size_t at = 0; const sf::Step& step : call.pipeline.steps())
      say(fmt::format("# {}\n{}", call.pipeline.step_name(at++),
                      step.trace.emit(form, context.cancellation)));
  };
  if (session.launcher.intercept({show, show_steps},
                                 [&] { value = session.evaluate(context, kernel); }) > 0)
    return true;
  if (const auto* object = value.object<PipelineObject>()) {
    show_steps({object->pipeline, {}, {}});
    return true;
  }
  const auto* function = value.object<lang::Function>();
  if (!function || !function->is_kernel()) files::reject("'{}' is no kernel", kernel);
  const auto trace = session.launcher.latest_trace(context, *function);
  if (!trace)
    files::reject(
        "'{0}' has no trace until its arguments are known; launch it, or give a launch: "
        "{0}[grid](arguments)",
        kernel);
  say(trace->emit(form, context.cancellation));
  return true;
}

bool time_launch(Session& session, const std::string& launch) {
  return with_launch(session, launch, {time_on_copies, time_calls});
}

bool check_launch(Session& session, const std::string& launch) {
  return with_launch(
      session, launch,
      {[](const PendingLaunch& one) { check(one.kernel, one.how, one.arguments); },
       [](const PendingCall& call) { check(call.pipeline, call.how, call.inputs); }});
}

bool explain_launch(Session& session, const std::string& launch) {
  return with_launch(
      session, launch,
      {[](const PendingLaunch& one) { say(one.kernel.explain(one.how, one.arguments)); },
       [](const PendingCall& call) { say(call.pipeline.explain(call.inputs, call.how)); }});
}

bool show_events(Session& session, const std::string& launch) {
  return with_launch(
      session, launch,
      {[](const PendingLaunch& one) { say(to_string(one.kernel.events(one.how, one.arguments))); },
       [](const PendingCall& call) {
         say(to_string(call.pipeline.events(call.inputs, call.how)));
       }});
}

bool show_accuracy(Session& session, const std::string& launch) {
  const sf::Progress progress = files::progress_line("measuring");
  return with_launch(session, launch,
                     {[&](const PendingLaunch& one) {
                        say(to_string(one.kernel.accuracy(one.how, one.arguments, progress)));
                      },
                      [&](const PendingCall& call) {
                        say(to_string(call.pipeline.accuracy(call.inputs, call.how, progress)));
                      }});
}

bool show_proof(Session& session, const std::string& launch_and_ranges) {
  const std::size_t bracket = launch_and_ranges.rfind(')');
  const std::size_t launch_size =
      bracket != std::string::npos
          ? bracket + 1
          : std::min(launch_and_ranges.find(' '), launch_and_ranges.size());
  std::istringstream words(launch_and_ranges.substr(launch_size));
  const sf::DataRanges ranges =
      tools::parse_ranges(std::vector<std::string>(std::istream_iterator<std::string>(words), {}));
  const sf::Progress progress = files::progress_line("proving");
  const auto keep = [&](const auto& arguments) {
    keep_counterexample(session, {arguments.begin(), arguments.end()});
    session.journal.push_back(":prove " + launch_and_ranges);
  };
  const auto prove_launch = [&](const PendingLaunch& one) {
    const sf::ProofReport report = one.kernel.prove(one.how, ranges, one.arguments, progress);
    say(to_string(report));
    if (report.counterexample && !ranges.empty()) keep(report.counterexample->arguments);
  };
  const auto prove_pipeline = [&](const PendingCall& call) {
    const sf::PipelineProof report = call.pipeline.prove(ranges, call.how.cancellation, progress);
    say(to_string(report));
    if (report.counterexample) keep(report.counterexample->inputs);
  };
  return with_launch(session, launch_and_ranges.substr(0, launch_size),
                     {prove_launch, prove_pipeline});
}

}  // namespace sfjit::repl
