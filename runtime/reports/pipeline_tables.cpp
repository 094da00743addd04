// A pipeline's reports as text.
#include <fmt/format.h>

#include "files/text.hpp"
#include "runtime/reports/proof_parts.hpp"
#include "runtime/reports/reports.hpp"
#include "sfjit/pipeline_reports.hpp"
#include "support/float_mode.hpp"

namespace sf {
namespace {

using namespace sfjit;

template <class Report, class Show>
std::string by_step(const std::vector<Report>& steps, Show show) {
  std::string text;
  for (int number = 0; const Report& step : steps)
    text +=
        fmt::format("Step {}, {}\n{}\n", ++number, labelled(step.label, step.kernel), show(step));
  return text;
}

constexpr auto as_text = [](const auto& report) { return to_string(report); };

}  // namespace

std::string to_string(const PipelineEvents& report) {
  std::vector<std::string> eventful;
  for (int number = 0; const EventReport& step : report.steps) {
    ++number;
    const auto has_any = [](const EventReport::Line& line) {
      return line.wraps || !line.events.empty();
    };
    if (step.fault || std::ranges::any_of(step.lines, has_any))
      eventful.push_back(std::to_string(number));
  }
  return by_step(report.steps, as_text) +
         (eventful.empty() ? fmt::format("'{}' has no events.\n", report.pipeline)
                           : fmt::format("'{}' has findings in step{} {}.\n", report.pipeline,
                                         eventful.size() > 1 ? "s" : "", listed(eventful)));
}

std::string to_string(const PipelineAccuracy& report) {
  const DefaultFloatMode float_mode;
  std::string text =
      by_step(report.steps, as_text) + runtime::accuracy_summary(report.steps, "step");
  for (const AccuracyReport::Written& output : report.outputs)
    text += fmt::format("The output {}: {}\n", output.name, runtime::describe(output));
  return text;
}

std::string to_string(const PipelineProof& report) {
  const DefaultFloatMode float_mode;
  const std::string text = by_step(report.steps, runtime::proof_findings);
  if (report.proved) {
    return text +
           "Proved: in any number of calls from a reset, on any inputs within the ranges, nothing "
           "saturates, wraps or faults, and there is no div0 or invalid.\n";
  }
  const std::string advice = runtime::feedback_advice(report.proved_ranges);
  const auto& found = report.counterexample;
  if (!found)
    return text +
           "Not proved. That is no counter-example: bounds can be wider than any data reach.\n" +
           advice;
  const ProofReport& step = report.steps.at(found->step);
  return fmt::format(
      "{}Not proved, and not safe: a counter-example of {} made step {} ({}) {}.\n{}", text,
      counted(found->calls, "call"), found->step + 1, labelled(step.label, step.kernel),
      runtime::what_happened(step, found->hazard, found->line), advice);
}

}  // namespace sf
