// The subcommands that look at a launch and change no buffer.
#include <map>
#include <nlohmann/json.hpp>

#include "tools/cli/commands.hpp"
#include "tools/cli/job.hpp"
#include "tools/common/errors.hpp"

namespace sfjit::cli {

int emit(const Options& options) {
  if (!options.after.empty() && options.form != "loops")
    tools::reject("--after needs --form loops");
  if (options.form == "header") {
    fmt::print("{}", sf::builtins_header());
    return 0;
  }
  const std::map<std::string, sf::Form> forms{
      {"ir", sf::Form::ir},     {"loops", sf::Form::loops},
      {"c", sf::Form::c},       {"portable-c", sf::Form::portable_c},
      {"llvm", sf::Form::llvm}, {"asm", sf::Form::assembly}};
  const Job job(options);
  // Tuning needs a grid. Without one, an autotuned kernel shows its first config.
  const sf::Trace trace = options.grid.empty() ? job.kernel.trace(job.how, job.values.arguments())
                                               : job.kernel.tune(job.how, job.values.arguments());
  fmt::print("{}", options.after.empty() ? trace.emit(forms.at(options.form))
                                         : trace.loops_after(options.after));
  return 0;
}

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
