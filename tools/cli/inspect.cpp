// The subcommands that look at a launch and change no buffer.
#include <nlohmann/json.hpp>

#include "tools/cli/commands.hpp"
#include "tools/cli/pipeline_job.hpp"

namespace sfjit::cli {

namespace {

int print_check(const Options& options, const std::string& name,
                const std::optional<std::string>& difference) {
  if (options.json) {
    const nlohmann::ordered_json report{
        {"kernel", name},
        {"backend", to_string(options.backend)},
        {"difference", difference ? nlohmann::ordered_json(*difference) : nullptr},
        {"error", nullptr}};
    fmt::print("{}\n", report.dump());
  } else if (difference) {
    fmt::print("{} differs: {}\n", name, *difference);
  } else {
    fmt::print("{}: {} and interp agree on every buffer, counter and fault\n", name,
               to_string(options.backend));
  }
  return difference ? 1 : 0;
}

}  // namespace

int check(const Options& options) {
  if (names_pipeline(options)) {
    const PipelineJob job(options);
    return print_check(options, job.pipeline.name(),
                       job.pipeline.check(arguments_of(job.blocks()), job.how));
  }
  const Job job(options);
  return print_check(options, job.kernel.name(), job.kernel.check(job.how, job.values.arguments()));
}

int explain(const Options& options) {
  if (names_pipeline(options)) {
    const PipelineJob job(options);
    fmt::print("{}", job.values.arguments().empty()
                         ? job.pipeline.explain({}, job.how)
                         : job.pipeline.explain(arguments_of(job.blocks()), job.how));
    return 0;
  }
  const Job job(options);
  fmt::print("{}", job.kernel.explain(job.how, job.values.arguments()));
  return 0;
}

}  // namespace sfjit::cli
