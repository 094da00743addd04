#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cstring>

#include "tools/cli/commands.hpp"
#include "tools/cli/report.hpp"
#include "tools/cli/saves.hpp"

namespace sfjit::cli {
namespace {

void launch(const Options& options, const Job& job, Report& report) {
  try {
    report.launch = report.result.emplace(job.kernel.launch(job.how, job.values.arguments()));
  } catch (const sf::DeviceError& error) {
    report.failure = Failure::current();
    report.fault = error.fault();
    report.launch = error.launch();
  } catch (const sf::NumericError& error) {
    const auto& finished = error.result();
    if (!finished) throw;
    Failure& failure = report.failure.emplace(Failure::current());
    if (!options.events) failure.message += "\nAdd --events to see the lines and the operands.";
    report.launch = report.result.emplace(*finished);
  }
}

/// The further launches of --repeat are for the time alone. Each starts from the first one's data.
class Repeats {
 public:
  Repeats(const Job& job, int count) : job_(job), count_(count) {
    if (count == 1) return;
    for (const auto& [name, buffer] : job.values.buffers()) originals_.emplace(name, buffer.copy());
  }

  void run(sf::LaunchInfo& first) const {
    if (count_ == 1) return;
    const sf::PolicyScope already_applied(sf::Policy::all(sf::Action::ignore));
    const std::vector<std::string> changed = changed_inputs(*first.signature);
    for (int repeat = 1; repeat < count_; ++repeat) {
      for (const std::string& name : changed) {
        const sf::Buffer& original = originals_.at(name);
        std::memcpy(buffer(name).address(), original.address(),
                    original.size() * size_in_bytes(original.element_type()));
      }
      first.time.launch = std::min(
          first.time.launch, job_.kernel.launch(job_.how, job_.values.arguments()).time.launch);
    }
  }

 private:
  const sf::Buffer& buffer(const std::string& name) const { return job_.values.buffers().at(name); }

  /// Those that are loaded, and stored to under any name.
  std::vector<std::string> changed_inputs(const sf::Signature& signature) const {
    std::vector<std::string> names;
    for (const sf::Signature::Parameter& input : signature.parameters) {
      const auto overwrites = [&](const sf::Signature::Parameter& output) {
        return output.is_stored && buffer(output.name).address() == buffer(input.name).address();
      };
      if (input.is_loaded && buffer(input.name).size() > 0 &&
          std::ranges::any_of(signature.parameters, overwrites))
        names.push_back(input.name);
    }
    return names;
  }

  const Job& job_;
  int count_;
  std::map<std::string, sf::Buffer> originals_;
};

/// A sound's rate depends on what the kernel computes it from, and a conflict is refused before the
/// launch. Gives the time that tracing for that took.
std::chrono::nanoseconds trace_sounds(const Options& options, Job& job) {
  if (std::ranges::none_of(options.saves,
                           [](const std::string& save) { return boost::iends_with(save, ".wav"); }))
    return {};
  const auto start = std::chrono::steady_clock::now();
  job.values.pass_on_sounds(job.kernel.tune(job.how, job.values.arguments()).signature());
  return std::chrono::steady_clock::now() - start;
}

}  // namespace

int run(const Options& options) {
  Report report;
  report.backend = options.backend;
  try {
    Job job(options);
    report.kernel = job.kernel.name();
    sf::Timing spent_early{.trace = trace_sounds(options, job)};
    const std::vector<Save> saves = checked_saves(options, job.values);
    if (options.events) {
      const sf::EventReport events = job.kernel.events(job.how, job.values.arguments());
      spent_early.trace += events.launch.time.trace;
      spent_early.compile = events.launch.time.compile;
      report.events = to_string(events);
    }
    const Repeats repeats(job, options.repeat);
    launch(options, job, report);
    if (report.launch) {
      if (!report.failure) repeats.run(*report.launch);
      report.launch->time.trace += spent_early.trace;
      report.launch->time.compile += spent_early.compile;
      save_all(saves, report);
      for (const sf::Signature::Parameter& parameter : report.launch->signature->parameters) {
        if (parameter.is_stored && !report.fault)
          report.written.emplace_back(parameter.name,
                                      files::Array{job.values.buffers().at(parameter.name)});
      }
    }
  } catch (const std::exception&) {
    report.failure = Failure::current();
  }
  return print(report, options.json);
}

}  // namespace sfjit::cli
