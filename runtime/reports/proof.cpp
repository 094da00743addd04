#include <algorithm>
#include <bit>
#include <cmath>

#include "domains/counterexample.hpp"
#include "domains/exact.hpp"
#include "runtime/launch/snapshot.hpp"
#include "runtime/reports/data_ranges.hpp"
#include "runtime/reports/listing.hpp"
#include "runtime/reports/reports.hpp"
#include "support/cancellation.hpp"

namespace sfjit::runtime {
namespace {

using Proof = std::vector<domains::ProofTally>;

constexpr std::array all_hazards{sf::Hazard::saturated, sf::Hazard::div0, sf::Hazard::invalid,
                                 sf::Hazard::wrap, sf::Hazard::fault};

Interval bounds_of(const Proof& proof, std::span<const ir::ValueId> ops) {
  Interval bounds = domains::no_values;
  for (const ir::ValueId id : ops) bounds = bounds.hull(proof[id].unbounded);
  return bounds;
}

void fill_line(sf::ProofReport::Line& line, const Listing& listing, std::size_t at,
               const Proof& proof) {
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

std::optional<sf::ProofReport::Counterexample> find_counterexample(const ResolvedLaunch& launch,
                                                                   const domains::Ranges& ranges,
                                                                   const Proof& proof,
                                                                   const Listing& listing) {
  const ir::Kernel& kernel = launch.kernel();
  const Snapshot data(kernel, launch.invocation().arguments);
  std::vector<ir::RawArgument> arguments(data.arguments().begin(), data.arguments().end());
  const std::int64_t programs = domains::aim_at_doubt(kernel, launch.info.grid, arguments, ranges,
                                                      proof, launch.cancellation);
  const Snapshot copies(kernel, arguments);
  const auto met = hazard_met(
      domains::run_exactly(kernel, {launch.info.grid, copies.arguments(), launch.cancellation},
                           programs, /*fatal=*/~unsigned{ir::underflow}));
  if (!met) return std::nullopt;

  sf::ProofReport::Counterexample found{
      met->second, static_cast<std::size_t>(listing.line_of()[met->first]), {}};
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

}  // namespace

sf::ProofReport prove(const ResolvedLaunch& launch, const sf::DataRanges& named,
                      const sf::Progress& progress) {
  const ir::Kernel& kernel = launch.kernel();
  const domains::Ranges ranges = checked_ranges(launch, named);
  announce_long_work(launch.cancellation);
  const Proof proof = domains::prove(kernel, launch.invocation(), ranges, progress);

  const Listing listing(kernel);
  sf::ProofReport report{.kernel = kernel.name, .lines = listing.lines<sf::ProofReport::Line>()};
  for (std::size_t at = 0; at < report.lines.size(); ++at)
    fill_line(report.lines[at], listing, at, proof);
  name_fixed_arguments(report, launch, ranges);
  report.proved = std::ranges::none_of(proof, &domains::ProofTally::hazards);
  if (!report.proved) report.counterexample = find_counterexample(launch, ranges, proof, listing);
  return report;
}

}  // namespace sfjit::runtime
