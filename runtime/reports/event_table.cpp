// An sf::EventReport as text.
#include <fmt/format.h>

#include "runtime/reports/line_table.hpp"
#include "sfjit/events.hpp"
#include "support/float_mode.hpp"

namespace sf {
namespace {

struct Show {
  std::string operator()(const Scalar& scalar) const {
    return fmt::format("{:.5f}", scalar.value());
  }
  std::string operator()(std::int64_t integer) const { return std::to_string(integer); }
};

constexpr Show show;

/// As in "add(0.75000, 0.50000) gave 0.99997".
std::string describe_first(const EventReport::Occurrence& first) {
  std::vector<std::string> operands;
  operands.reserve(first.operands.size());
  for (const auto& operand : first.operands) operands.push_back(std::visit(show, operand));
  const std::string call = fmt::format("{}({})", first.step, fmt::join(operands, ", "));
  return fmt::format(
      "program ({}, {}, {}), lane {}: {} gave {}", first.program.x, first.program.y,
      first.program.z, first.lane,
      first.op == first.step ? call : fmt::format("{}, from its step {},", first.op, call),
      first.int_result ? show(*first.int_result) : show(first.result));
}

}  // namespace

std::string to_string(const EventReport& report) {
  const sfjit::DefaultFloatMode float_mode;
  using namespace sfjit::runtime;
  LineTable table(report, {"saturated", "underflow", "     min", "     max", "wraps", "ints"});
  std::string offenders;
  for (const EventReport::Line& line : report.lines) {
    const auto count = [&](Event event) {
      return count_cell(line.events.contains(event) ? line.events.at(event).count : 0);
    };
    const auto& ints = line.int_range;
    table.add(
        line,
        {count(Event::saturated), count(Event::underflow), line.range ? show(line.range->low) : "",
         line.range ? show(line.range->high) : "", count_cell(line.wraps ? line.wraps->count : 0),
         ints ? fmt::format("{}..{}", ints->low, ints->high) : ""},
        line.wraps || !line.events.empty());
    const auto describe = [&](const char* what, const EventReport::Occurrence& occurrence) {
      offenders += fmt::format("{}: {} {}, first in {}\n", table.name_of(line), occurrence.count,
                               what, describe_first(occurrence));
    };
    for (const auto& [event, occurrence] : line.events) describe(to_string(event), occurrence);
    if (line.wraps) describe("wrapped", *line.wraps);
  }
  offenders += stopped_by(report.fault);
  return table.text(/*kept=*/4) + (offenders.empty() ? "No events.\n" : offenders);
}

}  // namespace sf
