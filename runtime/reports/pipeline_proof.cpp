#include <algorithm>
#include <random>

#include "domains/largest_ranges.hpp"
#include "runtime/reports/data_ranges.hpp"
#include "runtime/reports/pipeline_reports.hpp"
#include "runtime/reports/proof_parts.hpp"
#include "support/cancellation.hpp"
#include "support/suggestion.hpp"

namespace sfjit::runtime {
namespace {

using domains::Chain;
using domains::Span;
using domains::WorstCase;
using Counterexample = sf::PipelineProof::Counterexample;

std::vector<Span> input_ranges(const pipeline::Definition& definition,
                               const sf::DataRanges& named) {
  std::vector<std::string> names;
  std::vector<Span> ranges;
  for (const sf::Port& port : definition.inputs) {
    names.push_back(port.name);
    ranges.push_back(Span::of(value_range(port.type)));
  }
  for (const auto& [name, range] : named) {
    const std::size_t at = std::ranges::find(names, name) - names.begin();
    if (at == names.size())
      refuse("there is a range for '{}', which is no input of '{}'{}", name, definition.name,
             suggestion(name, names));
    const sf::Port& port = definition.inputs[at];
    ranges[at] = port.scale ? checked_range(name, port.type, port.scale->step, range)
                            : checked_range(name, port.type, range);
  }
  return ranges;
}

/// Where nothing linear leads from an input to the doubt.
std::vector<WorstCase> guesses(const Chain& chain) {
  constexpr std::int64_t elements = 1 << 14, most_calls = 64;
  std::int64_t in_a_call = 1;
  for (const Chain::Input& input : chain.inputs) in_a_call += input.elements.size;
  const std::int64_t calls =
      chain.states.empty() ? 1 : std::clamp<std::int64_t>(elements / in_a_call, 2, most_calls);

  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): the same proof every time
  std::vector<WorstCase> all(5, {calls});  // the last leaves the inputs at rest
  for (std::int64_t call = 0; call < calls; ++call) {
    for (std::size_t input = 0; input < chain.inputs.size(); ++input) {
      for (std::int64_t at = 0; at < chain.inputs[input].elements.size; ++at) {
        const std::array is_upward{true, false, at % 2 == 0, random() % 2 == 0};
        for (std::size_t guess = 0; guess < is_upward.size(); ++guess)
          all[guess].pushes.push_back({call, input, at, is_upward[guess]});
      }
    }
  }
  return all;
}

/// By input, with an axis for the calls. An element that is not pushed is as near to 0 as it may
/// be.
std::vector<sf::Buffer> stream_of(const pipeline::Definition& definition, const Chain& chain,
                                  const WorstCase& worst) {
  std::vector<sf::Buffer> streams;
  for (const sf::Port& port : definition.inputs) {
    const auto [low, high] = chain.inputs[streams.size()].range;
    const sf::Buffer& stream =
        streams.emplace_back(sf::Device().alloc({worst.calls * port.size}, port.type));
    for (std::int64_t at = 0; at < stream.size(); ++at)
      write_element(port.type, stream.address(), at, std::clamp<std::int64_t>(0, low, high));
  }
  for (const auto& [call, input, element, is_upward] : worst.pushes) {
    const auto& [region, range] = chain.inputs[input];
    write_element(region.type, streams[input].address(), call * region.size + element,
                  is_upward ? range.high : range.low);
  }
  return streams;
}

std::optional<Counterexample> confirmed(const pipeline::Engine& engine, const Chain& chain,
                                        const WorstCase& worst) {
  const pipeline::Definition& definition = engine.definition();
  const std::vector<sf::Buffer> streams = stream_of(definition, chain, worst),
                                state = engine.new_state();
  for (std::int64_t call = 0; call < worst.calls; ++call) {
    std::vector<sf::Buffer> inputs;
    for (const sf::Port& port : definition.inputs)
      inputs.push_back(streams[inputs.size()].slice(call * port.size, (call + 1) * port.size));
    const pipeline::Replay replay(definition, {}, inputs, state);
    for (std::size_t index = 0; index < definition.steps.size(); ++index) {
      const pipeline::Step& step = definition.steps[index];
      const std::vector<ir::RawArgument> arguments = replay.raw_arguments(step);
      const ir::Invocation launch{step.grid, arguments, chain.cancellation};
      const auto met = first_hazard(definition.kernel_of(step), launch, launch.programs());
      if (!met) continue;
      Counterexample found{met->first, index, met->second, call + 1, {}};
      for (std::size_t at = 0; const sf::Port& port : definition.inputs) {
        sf::Shape shape = port.shape;
        shape.insert(shape.begin(), found.calls);
        found.inputs[port.name] = streams[at++].view(0, shape);
      }
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace

ChainOfSteps::ChainOfSteps(const pipeline::Engine& engine, std::span<const Span> ranges,
                           const sf::Cancellation* cancellation)
    : replay_(engine.definition(), {}, pipeline::zeros_for(engine.definition().inputs),
              engine.new_state()) {
  const pipeline::Definition& definition = engine.definition();
  chain.cancellation = cancellation;
  for (const pipeline::Step& step : definition.steps) {
    const auto& arguments = arguments_.emplace_back(replay_.raw_arguments(step));
    chain.launches.push_back({&definition.kernel_of(step),
                              {step.grid, arguments, cancellation},
                              domains::Ranges(arguments.size())});
  }
  for (const sf::Buffer& buffer : replay_.storages()) {
    const ir::Region& region = chain.memory.emplace_back(
        ir::Region{buffer.address(), buffer.size(), buffer.element_type()});
    if (definition.storages[chain.memory.size() - 1].role == pipeline::Storage::Role::state)
      chain.states.push_back(region);
  }
  for (const pipeline::View& view : definition.input_views)
    chain.inputs.push_back({chain.memory[view.storage], ranges[chain.inputs.size()]});
}

sf::PipelineProof prove(const pipeline::Engine& engine, const sf::DataRanges& named,
                        const sf::Cancellation* cancellation, const sf::Progress& progress) {
  const pipeline::Definition& definition = engine.definition();
  const ChainOfSteps steps(engine, input_ranges(definition, named), cancellation);
  const Chain& chain = steps.chain;
  announce_long_work(cancellation);
  domains::ChainProof proof = domains::prove(chain, {progress});

  sf::PipelineProof report{definition.name, proof.is_proved(), {}, {}, {}};
  for (const auto& tallies : proof.tallies) {
    const pipeline::Step& step = definition.steps[report.steps.size()];
    const LabelScope label(shared_label(step.label));
    report.steps.push_back(report_on(definition.kernel_of(step), tallies));
  }
  if (report.proved) return report;

  std::ranges::move(guesses(chain), std::back_inserter(proof.worst_cases));
  for (const WorstCase& worst : proof.worst_cases) {
    if (!report.counterexample) report.counterexample = confirmed(engine, chain, worst);
  }
  if (const auto ranges = domains::largest_proved_ranges(chain, proof)) {
    for (std::size_t at = 0; const sf::Port& port : definition.inputs) {
      const Span& codes = (*ranges)[at++];
      const auto real = [&](auto code) { return static_cast<double>(code) * port.scale->step; };
      report.proved_ranges[port.name] = port.scale
                                            ? sf::ValueRange{real(codes.low), real(codes.high)}
                                            : value_range_of(codes, port.type);
    }
  }
  return report;
}

}  // namespace sfjit::runtime
