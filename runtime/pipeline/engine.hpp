// Runs the calls of a pipeline. It has the plan and the code, and is given all the memory, so any
// number of threads and states may share it.
#pragma once

#include <chrono>

#include "runtime/launch/executable.hpp"
#include "runtime/pipeline/plan.hpp"

namespace sfjit::pipeline {

/// What one call at a time works in.
struct Workspace {
  runtime::Scratch arena;
  std::vector<std::byte*> addresses;  // by storage
  std::vector<ir::RawArgument> arguments;
};

struct Call {
  std::span<const void* const> inputs;
  std::span<void* const> outputs;
  std::span<const sf::Buffer> state;
  sf::Policy policy;
  sf::CallOptions how;
  /// If it is set, the steps run on the calling thread with these tiles, as prepared launches do.
  runtime::Scratch* tiles = nullptr;
  /// If they are set, they get each step that had an event, and each step's time.
  std::vector<std::pair<std::size_t, sf::Counters>>* events = nullptr;
  std::vector<std::chrono::nanoseconds>* times = nullptr;
};

/// With the counters of all the steps that ran to their end.
struct Ending : ir::Outcome {
  std::optional<sf::Event> raised;
  std::size_t step = 0;  // at which it stopped, if it did
};

class Engine {
 public:
  explicit Engine(Definition pipeline);

  const Definition& definition() const { return pipeline_; }
  const Plan& plan() const { return plan_; }
  const std::string& step_name(std::size_t index) const { return step_names_[index]; }
  /// Zeros, with a buffer for each storage that is a state.
  std::vector<sf::Buffer> new_state() const;

  using Code = std::vector<std::shared_ptr<const runtime::Executable>>;
  /// By step. The first use of a backend compiles them all.
  const Code& code(const sf::CallOptions& how) const;
  /// Compiles all that a call could need, and gives tiles that are enough for any step.
  runtime::Scratch prepare(const sf::CallOptions& how) const;
  /// It allocates only if the workspace is too small.
  void fit(Workspace& workspace) const;

  /// For the steps of a call that is not prepared.
  runtime::Threading threading(const sf::CallOptions& how) const;
  /// Stops at a fault, a cancellation or an event that the policy raises.
  Ending run(const Call& call, Workspace& workspace) const;

 private:
  /// Whether a call has threads, and enough for them to do that they stay awake.
  bool keeps_threads_busy(const sf::CallOptions& how) const;
  void place_storages(const Call& call, bool is_shared, Workspace& workspace) const;
  void start_temporaries(std::size_t step, const Workspace& workspace) const;
  std::byte* address_of(const View& view, const Workspace& workspace) const;

  const Definition pipeline_;
  const Plan plan_;
  std::vector<std::string> step_names_;
  std::size_t most_arguments_ = 0;
  mutable std::array<WriteOnce<Code>, 3> code_;       // by backend
  mutable std::atomic<double> parallel_work_ = -1;    // of the large steps, once it is known
  mutable std::vector<std::atomic<bool>> is_proved_;  // by step, to be fit for threads
};

}  // namespace sfjit::pipeline
