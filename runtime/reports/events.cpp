#include "domains/exact.hpp"
#include "runtime/launch/snapshot.hpp"
#include "runtime/reports/listing.hpp"
#include "runtime/reports/reports.hpp"
#include "support/cancellation.hpp"

namespace sfjit::runtime {
namespace {

using Occurrence = sf::EventReport::Occurrence;

sf::Scalar scalar(Wide code) { return sf::Scalar::from_code(static_cast<std::int64_t>(code)); }

Occurrence describe(const ResolvedLaunch& launch, const ir::Op& op,
                    const domains::Occurrence& found) {
  const ir::OpInfo& step = ir::info(ir::step_of(op.opcode));
  Occurrence first{.program = domains::program_at(launch.info.grid, found.program),
                   .lane = found.lane,
                   .op = std::string(op.info().name),
                   .step = std::string(step.name)};
  const bool gives_int = domains::result_type(launch.kernel(), op) == ir::DType::integer;
  if (gives_int) {
    first.int_result = found.result;
  } else {
    first.result = scalar(found.result);
  }
  // Of a store's operands, only the value has a part in its event.
  for (std::size_t at = op.is_store() ? 2 : 0; at < step.arity(); ++at) {
    if (step.signature[at] == 'i' || gives_int) {
      first.operands.emplace_back(found.operands[at]);
    } else {
      first.operands.emplace_back(scalar(found.operands[at]));
    }
  }
  return first;
}

/// Of one kind of event, over some ops.
std::optional<Occurrence> occurrence_in(const ResolvedLaunch& launch, const domains::Exact& run,
                                        std::span<const ir::ValueId> ops, unsigned event) {
  std::optional<Occurrence> first;
  std::uint64_t count = 0, order = UINT64_MAX;
  for (const ir::ValueId id : ops) {
    if (run.tallies()[id].count(event) == 0) continue;
    const domains::Occurrence& found = run.tallies()[id].events.at(event);
    count += found.count;
    if (found.order < order) first = describe(launch, launch.kernel()[id], found);
    order = std::min(order, found.order);
  }
  if (first) first->count = count;
  return first;
}

Interval results_of(const domains::Exact& run, std::span<const ir::ValueId> ops) {
  Interval results = domains::no_values;
  for (const ir::ValueId id : ops) results = results.hull(run.tallies()[id].results);
  return results;
}

}  // namespace

sf::EventReport gather_events(const ResolvedLaunch& launch) {
  const ir::Kernel& kernel = launch.kernel();
  ir::Invocation invocation = launch.invocation();
  announce_long_work(invocation.cancellation);
  const Snapshot copies(kernel, invocation.arguments);
  invocation.arguments = copies.arguments();
  const domains::Exact run = domains::run_exactly(kernel, invocation, invocation.programs());

  const Listing listing(kernel);
  sf::EventReport report{.kernel = kernel.name,
                         .lines = listing.lines<sf::EventReport::Line>(),
                         .launch = launch.info,
                         .label = text_of(current_label())};
  if (run.trap()) report.fault = to_fault(kernel, *run.trap());
  for (std::size_t at = 0; at < report.lines.size(); ++at) {
    sf::EventReport::Line& line = report.lines[at];
    if (const Interval codes = results_of(run, listing.ops_of(at, ir::DType::sf16)); !codes.empty())
      line.range = {scalar(codes.low), scalar(codes.high)};
    if (const Interval ints = results_of(run, listing.ops_of(at, ir::DType::integer));
        !ints.empty())
      line.int_range = {static_cast<std::int64_t>(ints.low), static_cast<std::int64_t>(ints.high)};
    for (const sf::Event event : sf::all_events) {
      if (auto first = occurrence_in(launch, run, listing.ops_of(at), ir::bit_of(event)))
        line.events[event] = *std::move(first);
    }
    line.wraps = occurrence_in(launch, run, listing.ops_of(at), domains::wrap);
  }
  return report;
}

}  // namespace sfjit::runtime
