// Many launches as one thing, to run, measure, prove and ship. docs/pipelines.md is the guide.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "sfjit/kernel.hpp"
#include "sfjit/pipeline_reports.hpp"
#include "sfjit/port.hpp"

namespace sf {

/// How the recorded function gave its outputs: as one buffer, in order, or by name.
enum class Returned { one, in_order, by_name };

/// One launch of a pipeline.
struct Step {
  std::string label;
  Trace trace;
  Dim3 grid;
};

/// As in a Launch.
struct CallOptions {
  Backend backend = Backend::jit;
  int threads = 0;
  const Cancellation* cancellation = nullptr;
};

struct CallResult {
  std::vector<Buffer> outputs;
  Counters counters;  ///< Of all the steps.
  int threads = 1;    ///< The most that any step used.
};

/// A pipeline whose compiling is done, with a state and scratch of its own: see Pipeline::prepare.
/// It keeps the policy that it was prepared under, in which warning means ignoring. One thread at a
/// time may use it.
///
/// `run` and `reset` do not allocate, lock or make a system call, unless `run` throws.
class PreparedPipeline {
 public:
  struct Result : RunResult {
    std::optional<std::size_t> step;  ///< The index of the one that stopped it, unless it is ok.
  };

  PreparedPipeline(PreparedPipeline&&) noexcept;
  PreparedPipeline& operator=(PreparedPipeline&&) noexcept;
  ~PreparedPipeline();

  /// On the calling thread alone. It throws only if some memory is null, misaligned or not of its
  /// port's size, or if an output overlaps another port. Unless it is ok, the outputs are of no
  /// use.
  [[nodiscard]] Result run(std::span<const InputMemory> inputs,
                           std::span<const OutputMemory> outputs,
                           const Cancellation* cancellation = nullptr);
  [[nodiscard]] Result run(std::initializer_list<InputMemory> inputs,
                           std::initializer_list<OutputMemory> outputs,
                           const Cancellation* cancellation = nullptr) {
    return run(std::span(inputs), std::span(outputs), cancellation);
  }
  void reset() noexcept;

 private:
  friend class Pipeline;
  class State;
  explicit PreparedPipeline(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Recorded launches, with their constants and their state. Copies of it share the state. Any
/// number of threads may call one at once; if it has a state, they take turns.
class Pipeline {
 public:
  /// A file that cannot be read or is not whole is a CompileError, as for a Module.
  static Pipeline load(const std::filesystem::path& path);
  /// `file` names the bytes in errors.
  static Pipeline from_bytes(std::string_view bytes, const std::string& file = "<pipeline>");
  /// Whether the bytes start as those of a pipeline do.
  static bool is_pipeline(std::string_view bytes);
  /// Neither keeps the state. A failure to write is a std::system_error, and loses no file.
  void save(const std::filesystem::path& path) const;
  std::string to_bytes() const;

  const std::string& name() const;
  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  Returned returned() const;
  std::vector<Step> steps() const;
  /// As in "step 2 of 'chain' (low: biquad)", for the index 1.
  const std::string& step_name(std::size_t index) const;
  /// The memory that its temporaries share.
  std::int64_t arena_bytes() const;
  /// The buffers themselves, as the last call left them.
  std::vector<Buffer> state() const;

  /// Gives what the launches would, one by one. The policy applies after each step, and an error
  /// leaves the state as those launches would. An input is a buffer, in order or by name.
  CallResult call(std::span<const Argument> inputs, const CallOptions& how = {}) const;
  /// The one output of a call.
  template <std::same_as<Buffer>... Inputs>
  Buffer operator()(const Inputs&... inputs) const {
    return only_output(std::array<Argument, sizeof...(Inputs)>{Argument(inputs)...});
  }
  /// Compiles what the first call would.
  void warm_up(const CallOptions& how = {}) const;
  /// Sets the state to zeros.
  void reset() const;
  /// The same code, with a copy of the state.
  Pipeline copy() const;
  /// The same steps, with a state of zeros, and with these scales on the ports that are named.
  Pipeline with_scales(const std::map<std::string, Scale>& scales) const;
  /// Its state starts as zeros.
  PreparedPipeline prepare(const CallOptions& how = {}) const;

  // As a Kernel's, for the next call. They leave the state as it is.
  std::optional<std::string> check(std::span<const Argument> inputs,
                                   const CallOptions& how = {}) const;
  /// It times the steps, on zeros if there are no inputs.
  std::string explain(std::span<const Argument> inputs = {}, const CallOptions& how = {}) const;
  /// The times that `explain` shows.
  std::vector<std::chrono::nanoseconds> time_steps(std::span<const Argument> inputs,
                                                   const CallOptions& how = {}) const;
  PipelineEvents events(std::span<const Argument> inputs, const CallOptions& how = {}) const;
  PipelineAccuracy accuracy(std::span<const Argument> inputs, const CallOptions& how = {},
                            const Progress& progress = {}) const;
  /// For every number of calls from a reset. An input with no range may hold anything.
  PipelineProof prove(const DataRanges& ranges, const Cancellation* cancellation = nullptr,
                      const Progress& progress = {}) const;

  /// One static library, with the constants inside.
  Library compile(const CodeOptions& options) const;

 private:
  friend struct Internals;
  Pipeline() = default;
  Buffer only_output(std::span<const Argument> inputs) const;

  std::shared_ptr<void> state_;
};

/// A buffer of zeros that a pipeline keeps from call to call.
Buffer state(const Shape& shape, ElementType type = ElementType::sf16);

/// Until it finishes or its scope ends, the calling thread's launches are kept and not run. They
/// give no counters.
class Recorder {
 public:
  [[nodiscard]] explicit Recorder(std::string name);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  /// Whether the calling thread has one.
  static bool is_recording();

  /// A buffer that stands for the next input, which has the example's shape and type.
  Buffer input(std::string name, const Buffer& example);

  /// The outputs are called "out"; "out0", "out1" and so on; or by their names.
  Pipeline finish(const Buffer& output);
  Pipeline finish(const std::vector<Buffer>& outputs);
  Pipeline finish(const std::vector<std::pair<std::string, Buffer>>& outputs);
  /// With these names, however a call is to return them.
  Pipeline finish(const std::vector<std::pair<std::string, Buffer>>& outputs, Returned returned);

 private:
  std::shared_ptr<void> state_;
};

/// Runs `function` once on stand-ins for the examples, and keeps its launches. It returns what
/// Recorder::finish takes. `names` are the inputs'; `{}` leaves them arg0, ...
template <class Function, std::same_as<Buffer>... Examples>
Pipeline record(std::string name, const std::vector<std::string>& names, Function function,
                const Examples&... examples) {
  Recorder recorder(std::move(name));
  std::size_t count = 0;
  [[maybe_unused]] const auto input = [&](const Buffer& example) {
    const std::size_t at = count++;
    return recorder.input(at < names.size() ? names[at] : "arg" + std::to_string(at), example);
  };
  const std::tuple<Examples...> inputs{input(examples)...};
  return recorder.finish(std::apply(function, inputs));
}

}  // namespace sf
