// What an sf::Pipeline holds.
#pragma once

#include <mutex>

#include "runtime/pipeline/engine.hpp"
#include "runtime/pipeline/replay.hpp"

namespace sfjit::runtime {

struct PipelineState {
  static sf::Pipeline wrap(pipeline::Definition definition);
  static PipelineState& of(const sf::Pipeline& handle);

  /// In the order of the ports, each of which it is held to.
  std::vector<sf::Buffer> bind(std::span<const sf::Argument> inputs) const;
  std::vector<sf::Buffer> copy_of_state();

  const std::shared_ptr<const pipeline::Engine> engine;
  const std::vector<sf::Kernel> kernels;  // for a replay
  const std::vector<sf::Buffer> state;
  std::recursive_mutex turn{};  // at the state, for which a warning's handler may come back
};

}  // namespace sfjit::runtime
