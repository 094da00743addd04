#include <fmt/format.h>

#include "interp/interpreter.hpp"
#include "runtime/launch/snapshot.hpp"
#include "runtime/reports/reports.hpp"
#include "runtime/reports/source_lines.hpp"
#include "text/text.hpp"

namespace sfjit::runtime {
namespace {

struct LineEvents {
  std::array<std::uint64_t, sf::all_events.size()> counts{};
  std::array<std::optional<interp::LaneReport>, sf::all_events.size()> first{};
  std::int64_t low = INT64_MAX, high = INT64_MIN;

  void add(const interp::LaneReport& lane, bool is_code) {
    if (is_code) {
      low = std::min(low, lane.result);
      high = std::max(high, lane.result);
    }
    for (std::size_t bit = 0; lane.events >> bit != 0; ++bit) {
      if ((lane.events >> bit & 1) != 0 && counts[bit]++ == 0) first[bit] = lane;
    }
  }
};

std::string value_text(std::int64_t code) {
  return fmt::format("{:.5f}", static_cast<double>(code) / code_scale);
}

/// As in "add(0.75000, 0.50000) gave 0.99997".
std::string describe_lane(const ir::Kernel& kernel, const interp::LaneReport& lane) {
  const ir::Op& op = kernel[lane.op];
  const bool is_chain = !op.is(ir::OpClass::elementwise);
  const ir::OpInfo& step =
      !is_chain ? op.info() : ir::info(op.is(ir::OpClass::dot) ? ir::Opcode::fma : ir::Opcode::add);
  std::vector<std::string> operands;
  for (std::size_t at = 0; at < step.arity(); ++at) {
    operands.push_back(step.signature[at] == 'i' ? std::to_string(lane.operands[at])
                                                 : value_text(lane.operands[at]));
  }
  const std::string call = fmt::format("{}({})", step.name, fmt::join(operands, ", "));
  return fmt::format("program ({}, {}, {}), lane {}: {} gave {}", lane.program.x, lane.program.y,
                     lane.program.z, lane.lane,
                     is_chain ? fmt::format("{}, from its step {},", op.info().name, call) : call,
                     value_text(lane.result));
}

/// Adds the lines between those with ops, so that the source reads as it was written.
void fill_gaps(std::map<SourceLine, LineEvents>& lines) {
  constexpr int widest_gap = 8;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const auto next = std::next(line);
    const SourceLine& here = line->first;
    const bool has_text = here.source && !here.source->text.empty();
    if (has_text && next != lines.end() && next->first.file == here.file &&
        next->first.number - here.number <= widest_gap) {
      lines[SourceLine({here.source, here.number + 1, 1})];
    }
  }
}

}  // namespace

std::string report_events(const Prepared& launch) {
  const ir::Kernel& kernel = launch.kernel();
  std::map<SourceLine, LineEvents> lines;
  std::vector<LineEvents*> line_of;
  line_of.reserve(kernel.ops.size());
  for (const ir::Op& op : kernel.ops)
    line_of.push_back(op.is_listed() ? &lines[SourceLine(op.place)] : nullptr);
  fill_gaps(lines);

  ir::Invocation invocation = launch.invocation();
  const Snapshot copies(invocation.arguments);
  invocation.arguments = copies.arguments();
  const ir::Outcome outcome = interp::run(kernel, invocation, [&](const interp::LaneReport& lane) {
    const ir::Op& op = kernel[lane.op];
    line_of[lane.op]->add(lane, op.type.dtype == ir::DType::sf16 || op.is_store());
  });
  if (outcome.cancelled) throw sf::CancelledError("cancelled");

  const auto row = [](const auto&... cells) {
    return fmt::format("{:>9} {:>9} {:>8} {:>8} {:>4} | {}\n", cells...);
  };
  const auto count = [](std::uint64_t value) { return value == 0 ? "" : std::to_string(value); };
  std::string table = row("saturated", "underflow", "min", "max", "line", kernel.name), offenders;
  for (const auto& [line, events] : lines) {
    const bool has_values = events.low <= events.high;
    table += row(count(events.counts[0]), count(events.counts[1]),
                 has_values ? value_text(events.low) : "",
                 has_values ? value_text(events.high) : "", line.number, line.text());
    for (std::size_t bit = 0; bit < sf::all_events.size(); ++bit) {
      const auto& first = events.first[bit];
      if (!first) continue;
      offenders += fmt::format("line {}: {} {}, first in {}\n", line.number, events.counts[bit],
                               to_string(sf::all_events[bit]), describe_lane(kernel, *first));
    }
  }
  if (const auto& trap = outcome.trap) {
    offenders += fmt::format("line {}: the launch stopped here, with {}\n",
                             kernel[trap->op].place.line, to_string(fault_kind(kernel[trap->op])));
  }
  return table + (offenders.empty() ? "No events.\n" : offenders);
}

}  // namespace sfjit::runtime
