// The subcommands that look at a launch and change no buffer.
#include <nlohmann/json.hpp>

#include "tools/cli/commands.hpp"
#include "tools/cli/job.hpp"

namespace sfjit::cli {

int check(const Options& options) {
  const Job job(options);
  const std::optional<std::string> difference = job.kernel.check(job.how, job.values.arguments());
  if (options.json) {
    const nlohmann::ordered_json report{
        {"kernel", job.kernel.name()},
        {"backend", to_string(options.backend)},
        {"difference", difference ? nlohmann::ordered_json(*difference) : nullptr},
        {"error", nullptr}};
    fmt::print("{}\n", report.dump());
  } else if (difference) {
    fmt::print("{} differs: {}\n", job.kernel.name(), *difference);
  } else {
    fmt::print("{}: {} and interp agree on every buffer, counter and fault\n", job.kernel.name(),
               to_string(options.backend));
  }
  return difference ? 1 : 0;
}

int explain(const Options& options) {
  const Job job(options);
  fmt::print("{}", job.kernel.explain(job.how, job.values.arguments()));
  return 0;
}

}  // namespace sfjit::cli
