#include "files/progress_line.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/pipeline_job.hpp"

namespace sfjit::cli {
namespace {

Json to_json(std::span<const sf::AccuracyReport::Written> written) {
  Json buffers = Json::object();
  for (const sf::AccuracyReport::Written& buffer : written) {
    buffers[buffer.name] = {{"snr_db", buffer.snr_db},
                            {"max_error", buffer.max_error},
                            {"bias", buffer.bias},
                            {"elements", buffer.elements},
                            {"withheld", buffer.withheld()}};
  }
  return buffers;
}

Json to_json(const sf::AccuracyReport& report) {
  Json lines = Json::array(), coefficients = Json::array(), worst;
  for (const sf::AccuracyReport::Line& line : report.lines) {
    if (line.has_int_coefficients)
      coefficients.push_back({{"file", line.file}, {"line", line.number}});
    if (!line.range && !line.bits && !line.withheld) continue;
    Json& entry = lines.emplace_back(cli::to_json(line, line.range));
    entry.update({{"snr_db", or_null(line.snr_db)},
                  {"own_snr_db", or_null(line.own_snr_db)},
                  {"bits", or_null(line.bits)},
                  {"wraps", line.wraps},
                  {"saturated", line.saturated},
                  {"scale", or_null(line.scale)},
                  {"withheld", line.withheld},
                  {"ambiguity", or_null(line.ambiguity)}});
    if (report.worst_line == &line - report.lines.data()) worst = entry;
  }
  return {
      {"kernel", report.kernel},
      {"buffers", to_json(report.buffers)},
      {"taken_as_exact", {{"buffers", report.exact_buffers}, {"int_coefficients", coefficients}}},
      {"lines", lines},
      {"worst_line", worst},
      {"fault", cli::to_json(report.fault)},
      {"error", nullptr}};
}

int measure_pipeline(const Options& options) {
  const PipelineJob job(options);
  const sf::PipelineAccuracy report =
      job.pipeline.accuracy(arguments_of(job.blocks()), job.how, files::progress_line("measuring"));
  if (options.json) {
    print_json(
        {{"pipeline", report.pipeline},
         {"outputs", to_json(report.outputs)},
         {"steps", steps_to_json(report.steps, [](const auto& step) { return to_json(step); })},
         {"error", nullptr}});
  } else {
    fmt::print("{}", to_string(report));
  }
  return report.outputs.empty() ? 1 : 0;
}

}  // namespace

int accuracy(Options options) {
  // Data that are clamped as they are read lose what no twin will show, so that is a warning.
  options.errors.insert(options.errors.begin(), "all=warn,under=ignore");
  if (names_pipeline(options)) return measure_pipeline(options);
  const Job job(options);
  const sf::AccuracyReport report =
      job.kernel.accuracy(job.how, job.values.arguments(), files::progress_line("measuring"));
  if (options.json) {
    print_json(to_json(report));
  } else {
    fmt::print("{}", to_string(report));
  }
  return report.fault ? 1 : 0;
}

}  // namespace sfjit::cli
