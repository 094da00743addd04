#include "tools/fuzz/pipeline_trial.hpp"

#include <fmt/format.h>

#include <cstring>

#include "sfjit/policy.hpp"
#include "support/counters.hpp"
#include "tools/common/emulated_library.hpp"
#include "tools/common/linked_library.hpp"
#include "tools/fuzz/scripts.hpp"

namespace sfjit::fuzz {
namespace {

using Role = Script::Role;

/// What came of a call. After an error only the state tells more.
struct Outcome {
  std::vector<sf::Buffer> outputs{};
  sf::Counters counters{};
  std::optional<sf::Fault> fault{};
  std::string raised{};
  std::string step{};  // how an error's message starts to name it
};

std::string step_at(std::size_t index) { return fmt::format("step {} of", index + 1); }

Outcome launch_by_launch(const Script& script, std::span<const sf::Buffer> inputs,
                         std::span<const sf::Buffer> state) {
  Outcome outcome;
  std::size_t done = 0;
  try {
    outcome.outputs = script.run(inputs, state, [&](const sf::LaunchResult& result) {
      accumulate(outcome.counters, result.counters);
      ++done;
    });
    return outcome;
  } catch (const sf::DeviceError& error) {
    return {.fault = error.fault(), .step = step_at(done)};
  } catch (const sf::NumericError& error) {
    accumulate(outcome.counters, error.result().value_or(sf::LaunchResult()).counters);
    return {.counters = outcome.counters, .raised = error.type(), .step = step_at(done)};
  }
}

Outcome call(const sf::Pipeline& pipeline, std::span<const sf::Buffer> inputs) {
  try {
    const sf::CallResult result =
        pipeline.call(std::vector<sf::Argument>(inputs.begin(), inputs.end()));
    return {result.outputs, result.counters};
  } catch (const sf::DeviceError& error) {
    return {.fault = error.fault(), .step = error.what()};
  } catch (const sf::NumericError& error) {
    return {.counters = error.result().value_or(sf::LaunchResult()).counters,
            .raised = error.type(),
            .step = error.what()};
  }
}

std::size_t bytes_in(const sf::Buffer& buffer) {
  return buffer.size() * size_in_bytes(buffer.element_type());
}

/// The host's memory may hold anything.
std::vector<sf::Buffer> soiled_outputs(const sf::Pipeline& pipeline) {
  std::vector<sf::Buffer> outputs;
  for (const sf::Port& port : pipeline.outputs()) {
    const sf::Buffer& output = outputs.emplace_back(sf::Device().alloc(port.shape, port.type));
    std::memset(output.address(), 0x5A, bytes_in(output));
  }
  return outputs;
}

Outcome run(sf::PreparedPipeline& prepared, const sf::Pipeline& pipeline,
            std::span<const sf::Buffer> inputs) {
  const std::vector<sf::Buffer> outputs = soiled_outputs(pipeline);
  std::vector<sf::InputMemory> from;
  std::vector<sf::OutputMemory> to;
  for (const sf::Buffer& each : inputs) from.emplace_back(each.address(), bytes_in(each));
  for (const sf::Buffer& each : std::span(outputs)) to.emplace_back(each.address(), bytes_in(each));
  const sf::PreparedPipeline::Result result = prepared.run(from, to);
  return {outputs, result.counters, result.fault, "", result.step ? step_at(*result.step) : ""};
}

using Library = std::function<tools::EmulatedLibrary::Reply(const tools::EmulatedLibrary::Call&)>;

/// For the host, unless a core is named.
Library library_of(const sf::Pipeline& pipeline, const char* core) {
  if (core) {
    return [library = std::make_shared<tools::EmulatedLibrary>(pipeline.compile({"kernel", core}),
                                                               core, tools::caller_of(pipeline))](
               const auto& call) { return library->run({&call, 1})[0]; };
  }
  return [library = tools::LinkedLibrary(pipeline)](const auto& call) {
    tools::EmulatedLibrary::Reply reply;
    reply.result = library.call(call.grid, call.arguments, &reply.step);
    return reply;
  };
}

Outcome run(const Library& library, const sf::Pipeline& pipeline,
            std::span<const sf::Buffer> inputs) {
  Outcome outcome{soiled_outputs(pipeline)};
  tools::EmulatedLibrary::Call ports;
  for (const auto buffers : {inputs, std::span<const sf::Buffer>(outcome.outputs)}) {
    for (const sf::Buffer& each : buffers) {
      ports.arguments.push_back({each.address(), 0});
      ports.memory.emplace_back(static_cast<std::byte*>(each.address()), bytes_in(each));
    }
  }
  const auto [result, step] = library(ports);
  outcome.step = step;
  if (const auto* counters = std::get_if<sf::Counters>(&result)) outcome.counters = *counters;
  if (const auto* fault = std::get_if<sf::Fault>(&result)) outcome.fault = *fault;
  if (const auto* refusal = std::get_if<std::string>(&result)) outcome.raised = *refusal;
  return outcome;
}

std::string difference(const Outcome& expected, const Outcome& got) {
  if (got.fault != expected.fault) return "the fault";
  if (got.raised != expected.raised) return fmt::format("the error '{}'", got.raised);
  if (got.step.find(expected.step) == std::string::npos) return "the step";
  if (got.counters != expected.counters) return "a counter";
  for (std::size_t at = 0; at < expected.outputs.size(); ++at) {
    if (got.outputs[at].ints() != expected.outputs[at].ints())
      return fmt::format("the output {}", at);
  }
  return "";
}

/// The pipeline's are in the order of their first use, and lack any that nothing uses.
bool is_among(std::span<const sf::Buffer> own, std::span<const sf::Buffer> expected) {
  return std::ranges::all_of(own, [&](const sf::Buffer& buffer) {
    return std::ranges::count(expected, buffer.ints(), &sf::Buffer::ints) > 0;
  });
}

}  // namespace

std::string try_pipeline(Random& random, const char* core, Coverage& coverage) {
  constexpr int calls = 3;
  const Script script = generate_script(random);
  const sf::Pipeline recorded = script.record(),
                     loaded = sf::Pipeline::from_bytes(recorded.to_bytes());
  const Library library = library_of(loaded, core);

  for (const sf::Action action : {sf::Action::ignore, sf::Action::raise}) {
    const sf::PolicyScope policy(sf::Policy::all(action));
    const std::vector<sf::Buffer> state = script.zeros_for(Role::state);
    recorded.reset();
    // A library has no policy.
    auto prepared = action == sf::Action::ignore ? std::optional(loaded.prepare()) : std::nullopt;
    for (int number = 1; number <= calls; ++number) {
      std::vector<sf::Buffer> inputs;
      for (const sf::Port& port : recorded.inputs())
        inputs.push_back(random_contents(random, port.type, port.size));
      const Outcome expected = launch_by_launch(script, inputs, state);
      ++coverage.launches;
      if (expected.fault) ++coverage.faults[static_cast<std::size_t>(expected.fault->kind)];

      std::vector<std::pair<const char*, Outcome>> outcomes{{"a call", call(recorded, inputs)}};
      if (prepared) outcomes.emplace_back("the prepared file", run(*prepared, loaded, inputs));
      if (prepared) outcomes.emplace_back("the library", run(library, loaded, inputs));
      for (const auto& [who, got] : outcomes) {
        if (const std::string what = difference(expected, got); !what.empty())
          return fmt::format("in call {}, with the policy {}, {} of {} differs", number,
                             to_string(action), what, who);
      }
      if (!is_among(recorded.state(), state))
        return fmt::format("after call {}, the state differs", number);
    }
  }
  return "";
}

}  // namespace sfjit::fuzz
