#pragma once

#include "tools/cli/job.hpp"

namespace sfjit::cli {

/// Whether the command line's FILE is a pipeline, by its name or by how it starts.
bool names_pipeline(const Options& options);

/// A pipeline and its inputs, loaded as the command line says. The calling thread has the command
/// line's policy for as long as the job lives.
struct PipelineJob {
  explicit PipelineJob(const Options& options);

  /// The given buffer, of any length.
  const sf::Buffer& input(const sf::Port& port) const;
  /// For one call. A flat buffer of the right size takes its input's shape.
  std::vector<sf::Buffer> blocks() const;

  sf::PolicyScope policy;
  sf::CallOptions how;
  std::string file;
  sf::Pipeline pipeline;
  Values values;
};

/// So that a port with a scale is shown and saved as its reals.
inline files::Array with_scale_of(const sf::Port& port, files::Array array) {
  if (port.scale) array.step = port.scale->step;
  return array;
}

/// They point into the buffers.
inline std::vector<sf::Argument> arguments_of(const std::vector<sf::Buffer>& blocks) {
  return {blocks.begin(), blocks.end()};
}

}  // namespace sfjit::cli
