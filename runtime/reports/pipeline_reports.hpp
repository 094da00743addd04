// Reports on a pipeline, by step. Each runs its replay, which should have a copy of the state.
#pragma once

#include "domains/feedback.hpp"
#include "runtime/pipeline/engine.hpp"
#include "runtime/pipeline/replay.hpp"

namespace sfjit::runtime {

/// The first step whose code differs from the interpreter, and how.
std::optional<std::string> check(const pipeline::Engine& engine, const pipeline::Replay& replay,
                                 const sf::CallOptions& how);

sf::PipelineEvents gather_events(const pipeline::Replay& replay, const sf::CallOptions& how);

/// It starts from the twins that the calling thread's accuracy scope has, if it has one.
sf::PipelineAccuracy measure(const pipeline::Replay& replay, const sf::CallOptions& how,
                             const sf::Progress& progress);

/// So that no report says that they were taken as exact.
void give_zeros_their_twins(const pipeline::Replay& replay, const sf::Twins& twins);

/// The best of some calls for each step, up to one that faults.
std::vector<std::chrono::nanoseconds> time_steps(const pipeline::Engine& engine,
                                                 std::span<const sf::Buffer> inputs,
                                                 std::span<const sf::Buffer> state,
                                                 const sf::CallOptions& how);
/// It times calls on the inputs, each from a copy of the state.
std::string explain(const pipeline::Engine& engine, const pipeline::Replay& replay,
                    std::span<const sf::Buffer> inputs, std::span<const sf::Buffer> state,
                    const sf::CallOptions& how);

/// A pipeline as the prover takes it, with the memory that that points into.
class ChainOfSteps {
 public:
  /// `ranges` are by input.
  ChainOfSteps(const pipeline::Engine& engine, std::span<const domains::Span> ranges,
               const sf::Cancellation* cancellation);
  ChainOfSteps(const ChainOfSteps&) = delete;
  ChainOfSteps& operator=(const ChainOfSteps&) = delete;

  domains::Chain chain;

 private:
  const pipeline::Replay replay_;
  std::vector<std::vector<ir::RawArgument>> arguments_;  // by step
};

/// This one takes no replay, since it is for every call from a reset.
sf::PipelineProof prove(const pipeline::Engine& engine, const sf::DataRanges& named,
                        const sf::Cancellation* cancellation, const sf::Progress& progress);

}  // namespace sfjit::runtime
