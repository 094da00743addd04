#include "tools/cli/job.hpp"

#include <algorithm>

#include "files/whole_files.hpp"
#include "tools/common/policy_option.hpp"

namespace sfjit::cli {
namespace {

using files::reject;

bool is_assignment(const std::string& word) {
  const std::size_t mark = word.find_first_of("=/.");
  return mark != std::string::npos && mark > 0 && word[mark] == '=';
}

std::vector<std::string> words_where(const Options& options, bool assignments) {
  std::vector<std::string> words;
  std::ranges::copy_if(options.words, std::back_inserter(words),
                       [&](const std::string& word) { return is_assignment(word) == assignments; });
  return words;
}

sf::Launch launch_of(const Options& options) {
  sf::Launch how{.backend = options.backend, .threads = options.threads};
  if (!options.grid.empty()) how.grid = parse_extent("--grid", options.grid);
  if (!options.block.empty()) how.block = parse_extent("--block", options.block);
  return how;
}

sf::Kernel kernel_of(const std::string& file, const Options& options) {
  // More than the library takes, so that it is the one to say what its limit is.
  constexpr std::size_t most_bytes = 64 << 20;
  const sf::Module module =
      file == "sf.kernels" ? sf::kernels()
                           : sf::Module::from_source(files::read_input(file, most_bytes), file);
  try {
    return module.kernel(options.kernel);
  } catch (const sf::LaunchError& error) {
    reject("--kernel: {}", error.what());
  }
}

}  // namespace

sf::Policy policy_of(const Options& options) {
  sf::Policy policy;
  for (const std::string& changes : options.errors) policy = tools::changed_policy(policy, changes);
  return policy;
}

std::string file_of(const Options& options) {
  const std::vector<std::string> files = words_where(options, false);
  if (files.empty()) reject("a kernel's FILE is required");
  if (files.size() > 1)
    reject("'{}' is neither NAME=VALUE nor the one FILE, which is {}", files[1], files[0]);
  return files[0];
}

std::vector<std::string> assignments_of(const Options& options) {
  return words_where(options, true);
}

Job::Job(const Options& options)
    : policy(policy_of(options)),
      how(launch_of(options)),
      file(file_of(options)),
      kernel(kernel_of(file, options)),
      values(assignments_of(options), options.rates, kernel.constexprs()) {}

}  // namespace sfjit::cli
