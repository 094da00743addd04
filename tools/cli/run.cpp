#include <algorithm>

#include "tools/cli/commands.hpp"
#include "tools/cli/job.hpp"
#include "tools/cli/report.hpp"

namespace sfjit::cli {
namespace {

/// The report keeps the first launch's cache and compile time, and the fastest launch time.
void note(Report& report, const sf::LaunchInfo& launch) {
  if (!report.launch) report.launch = launch;
  report.launch->time.launch = std::min(report.launch->time.launch, launch.time.launch);
}

void launch(const Options& options, const Job& job, Report& report) {
  try {
    for (int repeat = 0; repeat < options.repeat; ++repeat) {
      note(report, report.result.emplace(job.kernel.launch(job.how, job.values.arguments())));
    }
  } catch (const sf::DeviceError& error) {
    report.failure = Failure::current();
    report.result.reset();
    report.fault = error.fault();
    if (const auto& started = error.launch()) note(report, *started);
  } catch (const sf::NumericError& error) {
    const auto& finished = error.result();
    if (!finished) throw;
    Failure& failure = report.failure.emplace(Failure::current());
    if (!options.events) failure.message += "\nAdd --events to see the lines and the operands.";
    note(report, report.result.emplace(*finished));
  }
}

void list_written(const Job& job, Report& report) {
  const sf::PolicyScope quiet(sf::Policy::all(sf::Action::ignore));
  const sf::Signature signature = job.kernel.tune(job.how, job.values.arguments()).signature();
  for (const sf::Signature::Parameter& parameter : signature.parameters) {
    if (parameter.is_stored)
      report.written.emplace_back(parameter.name, job.values.buffers().at(parameter.name));
  }
}

}  // namespace

int run(const Options& options) {
  Report report;
  report.backend = options.backend;
  try {
    const Job job(options);
    report.kernel = job.kernel.name();
    const std::vector<Save> saves = job.checked_saves(options);
    sf::Timing spent_early;
    if (options.events) {
      const sf::EventReport events = job.kernel.events(job.how, job.values.arguments());
      spent_early = events.launch.time;
      report.events = to_string(events);
    }
    launch(options, job, report);
    if (report.launch) {
      report.launch->time.trace += spent_early.trace;
      report.launch->time.compile += spent_early.compile;
      for (const Save& save : saves) tools::write_array(save.path, save.array);
      if (!options.json && !report.fault) list_written(job, report);
    }
  } catch (const std::exception&) {
    report.failure = Failure::current();
  }
  return print(report, options.json);
}

}  // namespace sfjit::cli
