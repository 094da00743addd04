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

namespace sfjit::repl {
namespace {

bool with_launch(Session& session, const std::string& text, const Launcher::Action& action) {
  lang::Context context = session.new_context();
  if (session.launcher.intercept(action, [&] { session.evaluate(context, text); }) == 0) {
    files::reject("'{}' launches nothing; a launch looks like kernel[grid](arguments)", text);
  }
  return true;
}

void time_on_copies(const PendingLaunch& launch) {
  using namespace std::chrono_literals;
  constexpr std::size_t most_runs = 1000;
  constexpr auto enough = 300ms;
  const runtime::ResolvedLaunch resolved =
      runtime::KernelState::of(launch.kernel).resolve(launch.how, launch.arguments);
  std::vector<std::chrono::nanoseconds> times;
  std::uint64_t cycles = 0;
  for (const auto start = std::chrono::steady_clock::now();
       times.size() < most_runs && std::chrono::steady_clock::now() - start < enough;) {
    const runtime::Snapshot copies(resolved.kernel(), resolved.invocation().arguments,
                                   resolved.binding.device());
    const sf::LaunchResult result = runtime::execute_on_copies(resolved, copies, launch.how);
    times.push_back(result.time.launch);
    cycles = result.counters.cycles();
  }
  std::ranges::sort(times);
  say(fmt::format("{}: best {}, median {}, over {} of {} cycles on {}\n", launch.kernel.name(),
                  files::format_time(times.front()), files::format_time(times[times.size() / 2]),
                  counted(times.size(), "run"), cycles, to_string(launch.how.backend)));
}

/// Among the built-in names, so that no variable of the user's is lost.
void keep_counterexample(Session& session, const sf::ProofReport::Counterexample& found) {
  lang::Context context = session.new_context();
  auto arguments = lang::make<lang::Dict>();
  std::string example;
  for (const auto& [name, argument] : found.arguments) {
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
  if (session.launcher.intercept(show, [&] { value = session.evaluate(context, kernel); }) > 0)
    return true;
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
  return with_launch(session, launch, time_on_copies);
}

bool check_launch(Session& session, const std::string& launch) {
  return with_launch(session, launch, [](const PendingLaunch& pending) {
    sf::Launch how = pending.how;
    if (how.backend == sf::Backend::interp) how.backend = sf::Backend::jit;
    if (const auto difference = pending.kernel.check(how, pending.arguments))
      files::reject("{} differs: {}", pending.kernel.name(), *difference);
    say(fmt::format("{}: {} and interp agree on every buffer, counter and fault\n",
                    pending.kernel.name(), to_string(how.backend)));
  });
}

bool explain_launch(Session& session, const std::string& launch) {
  return with_launch(session, launch, [](const PendingLaunch& pending) {
    say(pending.kernel.explain(pending.how, pending.arguments));
  });
}

bool show_events(Session& session, const std::string& launch) {
  return with_launch(session, launch, [](const PendingLaunch& pending) {
    say(to_string(pending.kernel.events(pending.how, pending.arguments)));
  });
}

bool show_accuracy(Session& session, const std::string& launch) {
  return with_launch(session, launch, [](const PendingLaunch& pending) {
    say(to_string(pending.kernel.accuracy(pending.how, pending.arguments,
                                          files::progress_line("measuring"))));
  });
}

bool show_proof(Session& session, const std::string& launch_and_ranges) {
  const std::size_t bracket = launch_and_ranges.rfind(')'),
                    launch_size =
                        bracket == std::string::npos ? launch_and_ranges.size() : bracket + 1;
  std::istringstream words(launch_and_ranges.substr(launch_size));
  const sf::DataRanges ranges =
      tools::parse_ranges(std::vector<std::string>(std::istream_iterator<std::string>(words), {}));
  return with_launch(session, launch_and_ranges.substr(0, launch_size),
                     [&](const PendingLaunch& pending) {
                       const sf::ProofReport report = pending.kernel.prove(
                           pending.how, ranges, pending.arguments, files::progress_line("proving"));
                       say(to_string(report));
                       if (!report.counterexample || ranges.empty()) return;
                       keep_counterexample(session, *report.counterexample);
                       session.journal.push_back(":prove " + launch_and_ranges);
                     });
}

}  // namespace sfjit::repl
