// `sfjit run` on a pipeline.
#include "files/errors.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/report.hpp"
#include "tools/cli/saves.hpp"
#include "tools/cli/stream.hpp"

namespace sfjit::cli {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<Save> saves_of(const Options& options, const PipelineJob& job, const Stream& stream,
                           std::int64_t calls) {
  return checked_saves(options, "output", [&](const std::string& name, const std::string& path) {
    const std::vector<sf::Port>& ports = job.pipeline.outputs();
    const std::size_t port = std::ranges::find(ports, name, &sf::Port::name) - ports.begin();
    return port == ports.size()
               ? std::nullopt
               : std::optional(with_scale_of(
                     ports[port],
                     stream.sound_of(port).to_save(stream.output(port, calls), path, "--rate HZ")));
  });
}

/// The first warning of a long stream says all that the rest would.
class FirstWarning {
 public:
  FirstWarning()
      : outer_(sf::set_warning_handler([this](const std::string& message) {
          if (count_++ == 0) fmt::print(stderr, "sfjit: warning: {}\n", message);
        })) {}
  ~FirstWarning() {
    sf::set_warning_handler(std::move(outer_));
    if (count_ > 1) std::fprintf(stderr, "sfjit: and %lld more like it\n", count_ - 1);
  }
  FirstWarning(const FirstWarning&) = delete;
  FirstWarning& operator=(const FirstWarning&) = delete;

 private:
  long long count_ = 0;
  sf::WarningHandler outer_;
};

void add(sf::LaunchResult& total, const sf::Counters& counters) {
  for (const sf::CounterField& field : sf::counter_fields)
    total.counters.*field.member += counters.*field.member;
}

/// From a reset, until a call fails. Gives how many did not.
std::int64_t run_calls(const Options& options, const PipelineJob& job, const Stream& stream,
                       Report& report) {
  const FirstWarning warnings;
  sf::LaunchResult& total = report.result.emplace();
  job.pipeline.reset();
  std::int64_t call = 0;
  for (; call < stream.calls() && !report.failure; ++call) {
    const std::vector<sf::Buffer> blocks = stream.inputs(call);
    const std::vector<sf::Argument> inputs = arguments_of(blocks);
    const std::optional<sf::Pipeline> before =
        options.events ? std::optional(job.pipeline.copy()) : std::nullopt;
    const Clock::time_point start = Clock::now();
    try {
      const sf::CallResult result = job.pipeline.call(inputs, job.how);
      total.time.launch += Clock::now() - start;
      total.threads = std::max(total.threads, result.threads);
      add(total, result.counters);
      stream.keep(call, result.outputs);
    } catch (const sf::NumericError& error) {
      total.time.launch += Clock::now() - start;
      report.failure = Failure::current();
      if (const auto& result = error.result()) add(total, result->counters);
      if (!options.events)
        report.failure->message += "\nAdd --events to see the lines and the operands.";
    } catch (const sf::DeviceError& error) {
      report.failure = Failure::current();
      report.fault = error.fault();
    }
    const auto [saturated, div0, invalid, exact] = total.status();
    const bool is_last = report.failure || call + 1 == stream.calls();
    if (before && !report.events && (is_last || saturated + div0 + invalid > 0))
      report.events =
          fmt::format("Call {}:\n{}", call + 1, to_string(before->events(inputs, job.how)));
  }
  report.launch = total;
  if (report.fault) report.result.reset();
  if (!report.failure) return call;
  report.failure->message += fmt::format("\nThat was in call {} of {}.", call, stream.calls());
  return call - 1;
}

}  // namespace

int run_pipeline(const Options& options) {
  Report report;
  report.backend = options.backend;
  try {
    const PipelineJob job(options);
    report.kernel = job.pipeline.name();
    const Stream stream(job);
    saves_of(options, job, stream, stream.calls());
    report.calls = stream.calls();

    const Clock::time_point start = Clock::now();
    if (options.backend != sf::Backend::interp) job.pipeline.warm_up(job.how);
    const auto compile = Clock::now() - start;
    const std::int64_t done = run_calls(options, job, stream, report);
    sf::Timing time{.compile = compile,
                    .launch = report.launch.value_or(sf::LaunchInfo()).time.launch};
    for (int repeat = 1; repeat < options.repeat && !report.failure; ++repeat) {
      const sf::PolicyScope already_applied(sf::Policy::all(sf::Action::ignore));
      Report again;
      run_calls({}, job, stream, again);
      if (again.launch) time.launch = std::min(time.launch, again.launch->time.launch);
    }
    if (report.launch) report.launch->time = time;

    if (done > 0) save_all(saves_of(options, job, stream, done), report);
    for (std::size_t at = 0; const sf::Port& port : job.pipeline.outputs()) {
      if (!report.failure)
        report.written.emplace_back(port.name, with_scale_of(port, {stream.output(at++, done)}));
    }
  } catch (const std::exception&) {
    report.failure = Failure::current();
  }
  return print(report, options.json);
}

}  // namespace sfjit::cli
