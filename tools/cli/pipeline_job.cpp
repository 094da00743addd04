#include "tools/cli/pipeline_job.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "files/errors.hpp"
#include "files/text.hpp"
#include "files/whole_files.hpp"

namespace sfjit::cli {
namespace {

using files::reject;

sf::Pipeline pipeline_of(const std::string& file, const Options& options) {
  if (!options.grid.empty() || !options.block.empty())
    reject("{} is a pipeline, whose steps have their own --grid and --block", file);
  try {
    return sf::Pipeline::load(file);
  } catch (const sf::CompileError& error) {
    reject("{}", error.what());
  }
}

/// An input's own type need not be said again.
std::vector<std::string> typed_assignments(const Options& options, const sf::Pipeline& pipeline) {
  std::vector<std::string> assignments = assignments_of(options);
  std::vector<std::string> names;
  for (const sf::Port& port : pipeline.inputs()) names.push_back(port.name);
  for (std::string& word : assignments) {
    const std::string name = word.substr(0, word.find('='));
    const auto port = std::ranges::find(pipeline.inputs(), name, &sf::Port::name);
    if (port == pipeline.inputs().end())
      reject("'{}' has no input '{}', only {}", pipeline.name(), name, listed(names));
    const std::string type = fmt::format("{}:", to_string(port->type));
    if (port->type != sf::ElementType::sf16 && !word.substr(name.size() + 1).starts_with(type))
      word.insert(name.size() + 1, type);
  }
  return assignments;
}

}  // namespace

bool names_pipeline(const Options& options) {
  const std::string file = file_of(options);
  if (boost::iends_with(file, ".sfp")) return true;
  // A pipe cannot be read twice.
  constexpr std::size_t start = 8;
  std::error_code is_missing;
  return std::filesystem::is_regular_file(file, is_missing) &&
         sf::Pipeline::is_pipeline(files::read_start(file, start));
}

PipelineJob::PipelineJob(const Options& options)
    : policy(policy_of(options)),
      how{options.backend, options.threads},
      file(file_of(options)),
      pipeline(pipeline_of(file, options)),
      values(typed_assignments(options, pipeline), options.rates, {}, pipeline.inputs()) {}

const sf::Buffer& PipelineJob::input(const sf::Port& port) const {
  const auto found = values.buffers().find(port.name);
  if (found == values.buffers().end())
    reject("'{0}' needs a buffer for its input '{1}', as in {1}=FILE", pipeline.name(), port.name);
  return found->second;
}

std::vector<sf::Buffer> PipelineJob::blocks() const {
  std::vector<sf::Buffer> all;
  for (const sf::Port& port : pipeline.inputs()) {
    const sf::Buffer& given = input(port);
    if (given.size() > port.size) {
      reject("'{}' has {} elements, and one call takes {}; only 'sfjit run' streams a longer input",
             port.name, given.size(), port.size);
    }
    const bool is_flat = given.shape().size() == 1 && given.size() == port.size;
    all.push_back(is_flat ? given.reshape(port.shape) : given);
  }
  return all;
}

}  // namespace sfjit::cli
