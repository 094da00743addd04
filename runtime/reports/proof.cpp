#include <algorithm>
#include <bit>
#include <cmath>

#include "analysis/work.hpp"
#include "domains/counterexample.hpp"
#include "domains/largest_ranges.hpp"
#include "runtime/launch/snapshot.hpp"
#include "runtime/reports/data_ranges.hpp"
#include "runtime/reports/listing.hpp"
#include "runtime/reports/proof_parts.hpp"
#include "runtime/reports/reports.hpp"
#include "support/cancellation.hpp"

namespace sfjit::runtime {
namespace {

using Proof = std::span<const domains::ProofTally>;

constexpr std::array all_hazards{sf::Hazard::saturated, sf::Hazard::div0, sf::Hazard::invalid,
                                 sf::Hazard::wrap, sf::Hazard::fault};

Interval bounds_of(Proof proof, std::span<const ir::ValueId> ops) {
  Interval bounds = domains::no_values;
  for (const ir::ValueId id : ops) bounds = bounds.hull(proof[id].unbounded);
  return bounds;
}

void fill_line(sf::ProofReport::Line& line, const Listing& listing, std::size_t at, Proof proof) {
  if (const Interval codes = bounds_of(proof, listing.ranged_ops_of(at)); !codes.empty()) {
    line.range = {static_cast<double>(codes.low) / code_scale,
                  static_cast<double>(codes.high) / code_scale};
    line.headroom_db = 20 * std::log10(sf::max_code / static_cast<double>(codes.magnitude()));
  }
  line.bits = bits_for(bounds_of(proof, listing.ops_of(at, ir::DType::integer)));
  unsigned hazards = 0;
  for (const ir::ValueId id : listing.ops_of(at)) hazards |= proof[id].hazards;
  for (const sf::Hazard hazard : all_hazards) {
    if ((hazards & domains::bit_of(hazard)) != 0) line.hazards.push_back(hazard);
  }
}

/// The op and the hazard at which a run stopped.
std::optional<std::pair<ir::ValueId, sf::Hazard>> hazard_met(const domains::Exact& run) {
  if (run.trap()) return {{run.trap()->op, sf::Hazard::fault}};
  for (ir::ValueId id = 0; id < std::ssize(run.tallies()); ++id) {
    for (const sf::Hazard hazard : all_hazards) {
      if (run.tallies()[id].count(domains::bit_of(hazard)) > 0) return {{id, hazard}};
    }
  }
  return std::nullopt;
}

/// Runs the data that `aim(arguments)` makes of the launch's, in the programs that it gives.
template <class Aim>
std::optional<sf::ProofReport::Counterexample> confirmed(const ResolvedLaunch& launch,
                                                         const domains::Ranges& ranges, Aim aim) {
  const ir::Kernel& kernel = launch.kernel();
  const Snapshot data(kernel, launch.invocation().arguments);
  std::vector<ir::RawArgument> arguments(data.arguments().begin(), data.arguments().end());
  const std::int64_t programs = aim(std::span(arguments));
  const Snapshot copies(kernel, arguments);
  const auto met =
      first_hazard(kernel, {launch.info.grid, copies.arguments(), launch.cancellation}, programs);
  if (!met) return std::nullopt;

  sf::ProofReport::Counterexample found{met->first, met->second, {}};
  const PerParameter<BoundArgument> given = launch.binding.bound_arguments();
  for (std::size_t at = 0; at < given.size(); ++at) {
    if (!ranges[at]) continue;
    auto& argument = found.arguments[kernel.parameters[at].name];
    if (given[at].buffer) {
      argument = data.copy_of(*given[at].buffer);
    } else {
      argument = sf::Scalar::from_code(arguments[at].value);
    }
  }
  return found;
}

void name_fixed_arguments(sf::ProofReport& report, const ResolvedLaunch& launch,
                          const domains::Ranges& ranges) {
  const std::vector<ir::Parameter>& parameters = launch.kernel().parameters;
  const auto bytes = [&](std::size_t at) {
    return bytes_of(launch.arguments[at], parameters[at].element);
  };
  const std::vector<bool> is_loaded = launch.kernel().parameters_with(ir::Opcode::load);
  for (std::size_t at = 0; at < parameters.size(); ++at) {
    if (parameters[at].kind == ir::ParameterKind::sf16 && !ranges[at])
      report.fixed_scalars.push_back(parameters[at].name);
    bool has_range = false;
    for (std::size_t other = 0; other < parameters.size(); ++other)
      has_range = has_range || (ranges[other] && bytes(at).within(bytes(other)));
    if (is_loaded[at] && !has_range) report.fixed_buffers.push_back(parameters[at].name);
  }
}

/// The positions of the arguments that are a chain's inputs.
std::vector<std::size_t> ranged_buffers(const ResolvedLaunch& launch,
                                        const domains::Ranges& ranges) {
  std::vector<std::size_t> positions;
  for (std::size_t at = 0; at < ranges.size(); ++at) {
    if (ranges[at] && ir::has_elements(launch.arguments[at])) positions.push_back(at);
  }
  return positions;
}

/// For what intervals alone have not proved. Nothing if their report should stand.
std::optional<sf::ProofReport> prove_by_peak_gains(const ResolvedLaunch& launch,
                                                   const domains::Ranges& ranges,
                                                   const sf::Progress& progress) {
  const ir::Kernel& kernel = launch.kernel();
  const bool has_feedback = domains::has_feedback(kernel);
  if (!has_feedback &&
      analysis::WorkEstimate(kernel).at_most(launch.invocation()) > limits::linear_values)
    return std::nullopt;
  const auto chain = domains::Chain::of(kernel, launch.invocation(), ranges);
  const domains::ChainProof proof = domains::prove(chain, {progress, has_feedback});
  sf::ProofReport report = report_on(kernel, proof.tallies[0]);
  if (report.proved) return report;
  if (!has_feedback) return std::nullopt;

  report.is_up_to_first_hazard = true;
  const std::vector<std::size_t> inputs = ranged_buffers(launch, ranges);
  for (const domains::WorstCase& worst : proof.worst_cases) {
    if (report.counterexample) break;
    report.counterexample = confirmed(launch, ranges, [&](std::span<ir::RawArgument> arguments) {
      for (const auto& [call, input, element, is_upward] : worst.pushes) {
        const auto& [region, range] = chain.inputs[input];
        write_element(region.type, arguments[inputs[input]].data, element,
                      is_upward ? range.high : range.low);
      }
      domains::clamp_to_ranges(kernel, arguments, ranges);
      return launch.invocation().programs();
    });
  }
  if (const auto largest = domains::largest_proved_ranges(chain, proof)) {
    for (std::size_t input = 0; const std::size_t at : inputs)
      report.proved_ranges[kernel.parameters[at].name] =
          value_range_of((*largest)[input++], kernel.parameters[at].element);
  }
  return report;
}

}  // namespace

sf::ProofReport report_on(const ir::Kernel& kernel, Proof proof) {
  const Listing listing(kernel);
  sf::ProofReport report{.kernel = kernel.name,
                         .proved = std::ranges::none_of(proof, &domains::ProofTally::hazards),
                         .lines = listing.lines<sf::ProofReport::Line>(),
                         .label = text_of(current_label())};
  for (std::size_t at = 0; at < report.lines.size(); ++at)
    fill_line(report.lines[at], listing, at, proof);
  return report;
}

std::optional<std::pair<sf::Hazard, std::size_t>> first_hazard(const ir::Kernel& kernel,
                                                               const ir::Invocation& launch,
                                                               std::int64_t programs) {
  const auto met = hazard_met(domains::run_exactly(kernel, launch, programs, domains::any_hazard));
  if (!met) return std::nullopt;
  return {{met->second, Listing(kernel).line_of()[met->first]}};
}

sf::ValueRange value_range_of(const domains::Span& range, ElementType type) {
  const double unit = type == ElementType::sf16 ? code_scale : 1;
  return {static_cast<double>(range.low) / unit, static_cast<double>(range.high) / unit};
}

sf::ProofReport prove(const ResolvedLaunch& launch, const sf::DataRanges& named,
                      const sf::Progress& progress) {
  const ir::Kernel& kernel = launch.kernel();
  const domains::Ranges ranges = checked_ranges(launch, named);
  announce_long_work(launch.cancellation);
  // Feedback is all but sure to take the second way, which then has most of the progress.
  const double share = domains::has_feedback(kernel) ? 0.2 : 1;
  const auto part = [&](double start, double size) {
    return progress && size > 0 ? [=, &progress](double done) { progress(start + size * done); }
                                : sf::Progress();
  };
  const auto proof = domains::prove(kernel, launch.invocation(), ranges, part(0, share));
  sf::ProofReport report = report_on(kernel, proof);
  if (!report.proved)
    report = prove_by_peak_gains(launch, ranges, part(share, 1 - share)).value_or(report);
  if (progress && share < 1) progress(1);

  name_fixed_arguments(report, launch, ranges);
  if (report.proved || report.counterexample) return report;
  report.counterexample = confirmed(launch, ranges, [&](std::span<ir::RawArgument> arguments) {
    return domains::aim_at_doubt(kernel, launch.info.grid, arguments, ranges, proof,
                                 launch.cancellation);
  });
  return report;
}

}  // namespace sfjit::runtime
