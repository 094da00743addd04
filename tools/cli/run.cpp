#include <algorithm>
#include <set>

#include "runtime/reports/reports.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/job.hpp"
#include "tools/cli/report.hpp"
#include "tools/common/errors.hpp"

namespace sfjit::cli {
namespace {

struct Save {
  sf::Buffer buffer;
  std::string path;
};

std::vector<Save> checked_saves(const Options& options, const Job& job) {
  std::vector<Save> saves;
  for (const std::string& request : options.saves) {
    const std::size_t equals = request.find('=');
    if (equals == std::string::npos) tools::reject("--save {} should be NAME=PATH", request);
    const auto buffer = job.values.buffers().find(request.substr(0, equals));
    if (buffer == job.values.buffers().end())
      tools::reject("--save {}: '{}' is no buffer argument", request, request.substr(0, equals));
    saves.push_back({buffer->second, request.substr(equals + 1)});
    tools::ArrayFiles::check_writable(saves.back().path, saves.back().buffer);
  }
  return saves;
}

runtime::Prepared prepare(const Job& job) {
  return runtime::KernelState::of(job.kernel).prepare(job.how, job.values.arguments());
}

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
  const runtime::Prepared prepared = prepare(job);
  std::set<std::string> seen;
  for (const ir::Op& op : prepared.kernel().ops) {
    if (op.opcode != ir::Opcode::store) continue;
    const std::string name = prepared.kernel().memory_name(op);
    if (seen.insert(name).second) report.written.emplace_back(name, job.values.buffers().at(name));
  }
}

}  // namespace

int run(const Options& options) {
  Report report;
  report.backend = options.backend;
  try {
    const Job job(options);
    report.kernel = job.kernel.name();
    const std::vector<Save> saves = checked_saves(options, job);
    sf::Timing spent_early;
    if (options.events) {
      const runtime::Prepared prepared = prepare(job);
      spent_early = prepared.info.time;
      report.events = runtime::report_events(prepared);
    }
    launch(options, job, report);
    if (report.launch) {
      report.launch->time.trace += spent_early.trace;
      report.launch->time.compile += spent_early.compile;
      for (const Save& save : saves) job.files.write(save.path, save.buffer);
      if (!options.json && !report.fault) list_written(job, report);
    }
  } catch (const std::exception&) {
    report.failure = Failure::current();
  }
  return print(report, options.json);
}

}  // namespace sfjit::cli
