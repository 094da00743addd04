#include "interp/interpreter.hpp"
#include "runtime/launch/snapshot.hpp"
#include "runtime/reports/reports.hpp"
#include "runtime/reports/source_lines.hpp"

namespace sfjit::runtime {
namespace {

using Line = sf::EventReport::Line;

sf::Scalar scalar(std::int64_t code) { return sf::Scalar::from_code(code); }

/// Of what an op gives or stores.
ir::DType result_type(const ir::Kernel& kernel, const ir::Op& op) {
  return op.is_store() ? ir::dtype_of(kernel.element_of(op)) : op.type.dtype;
}

sf::EventReport::Occurrence first_occurrence(const ir::Kernel& kernel,
                                             const interp::LaneReport& lane) {
  const ir::Op& op = kernel[lane.op];
  const ir::OpInfo& step = ir::info(ir::step_of(op.opcode));
  sf::EventReport::Occurrence first{.program = lane.program,
                                    .lane = lane.lane,
                                    .op = std::string(op.info().name),
                                    .step = std::string(step.name)};
  const bool gives_int = result_type(kernel, op) == ir::DType::integer;
  if (gives_int) {
    first.int_result = lane.result;
  } else {
    first.result = scalar(lane.result);
  }
  // Of a store's operands, only the value has a part in its event.
  for (std::size_t at = op.is_store() ? 2 : 0; at < step.arity(); ++at) {
    if (step.signature[at] == 'i' || gives_int) {
      first.operands.emplace_back(lane.operands[at]);
    } else {
      first.operands.emplace_back(scalar(lane.operands[at]));
    }
  }
  return first;
}

void add_lane(Line& line, const ir::Kernel& kernel, const interp::LaneReport& lane) {
  if (result_type(kernel, kernel[lane.op]) == ir::DType::sf16) {
    if (!line.range) line.range = {scalar(lane.result), scalar(lane.result)};
    if (lane.result < line.range->low.code()) line.range->low = scalar(lane.result);
    if (lane.result > line.range->high.code()) line.range->high = scalar(lane.result);
  }
  for (const sf::Event event : sf::all_events) {
    if ((lane.events & ir::bit_of(event)) == 0) continue;
    if (!line.events.contains(event)) line.events[event] = first_occurrence(kernel, lane);
    ++line.events[event].count;
  }
}

/// Adds the lines between those with ops, so that the source reads as it was written.
void fill_gaps(std::map<SourceLine, Line>& lines) {
  constexpr int widest_gap = 8;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const auto next = std::next(line);
    const SourceLine& here = line->first;
    if (here.has_text() && next != lines.end() && next->first.file == here.file &&
        next->first.number - here.number <= widest_gap) {
      lines[SourceLine({here.source, here.number + 1, 1})];
    }
  }
}

}  // namespace

sf::EventReport gather_events(const ResolvedLaunch& launch) {
  const ir::Kernel& kernel = launch.kernel();
  std::map<SourceLine, Line> lines;
  std::vector<Line*> line_of;
  line_of.reserve(kernel.ops.size());
  for (const ir::Op& op : kernel.ops)
    line_of.push_back(op.is_listed() ? &lines[SourceLine(op.place)] : nullptr);
  fill_gaps(lines);

  ir::Invocation invocation = launch.invocation();
  const Snapshot copies(kernel, invocation.arguments);
  invocation.arguments = copies.arguments();
  const ir::Outcome outcome = interp::run(kernel, invocation, [&](const interp::LaneReport& lane) {
    add_lane(*line_of[lane.op], kernel, lane);
  });
  if (outcome.cancelled) throw sf::CancelledError("cancelled");

  sf::EventReport report{.kernel = kernel.name, .launch = launch.info};
  if (outcome.trap) report.fault = to_fault(kernel, *outcome.trap);
  for (auto& [where, line] : lines) {
    line.file = where.file;
    line.number = where.number;
    if (where.has_text()) line.text = where.text();
    report.lines.push_back(std::move(line));
  }
  return report;
}

}  // namespace sfjit::runtime
