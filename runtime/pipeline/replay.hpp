// One call of a pipeline as ordinary launches, with a buffer of its own for each storage. It serves
// whatever looks at launches: the reports, an accuracy scope, and a recording around the call.
#pragma once

#include "runtime/launch/resolved_launch.hpp"
#include "runtime/pipeline/definition.hpp"

namespace sfjit::pipeline {

/// A kernel to launch for each of the definition's.
std::vector<sf::Kernel> launchable_kernels(const Definition& pipeline);

std::vector<sf::Buffer> zeros_for(std::span<const sf::Port> ports);

class Replay {
 public:
  /// What a step launches. It has the calling thread's label and policy for as long as it lives.
  class Launch {
   public:
    Launch(const Replay& replay, const Step& step, const std::string& label,
           const sf::CallOptions& options);

    runtime::ResolvedLaunch resolve() const;

    const sf::Kernel& kernel;
    const sf::Launch how;
    std::vector<sf::Argument> arguments;

   private:
    const LabelScope label_;
    const sf::PolicyScope policy_;
    std::vector<sf::Buffer> buffers_;
  };

  /// It works on the buffers that it is given. Only a Launch needs the kernels.
  Replay(const Definition& pipeline, std::span<const sf::Kernel> kernels,
         std::span<const sf::Buffer> inputs, std::span<const sf::Buffer> state);

  const Definition& definition() const { return pipeline_; }
  const std::vector<sf::Buffer>& storages() const { return storages_; }
  sf::Buffer buffer(const View& view) const;
  std::vector<ir::RawArgument> raw_arguments(const Step& step) const;
  /// Views, which may be of the inputs or the state.
  std::vector<sf::Buffer> outputs() const;

 private:
  const Definition& pipeline_;
  std::span<const sf::Kernel> kernels_;
  std::vector<sf::Buffer> storages_;
};

}  // namespace sfjit::pipeline
