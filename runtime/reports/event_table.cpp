// An sf::EventReport as text.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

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
  const auto row = [](const auto&... cells) {
    return fmt::format("{:>9} {:>9} {:>8} {:>8} {:>4} | {}\n", cells...);
  };
  std::string table = row("saturated", "underflow", "min", "max", "line", report.kernel), offenders;
  const bool has_several_files =
      !report.lines.empty() && report.lines.front().file != report.lines.back().file;
  std::string file;
  for (const EventReport::Line& line : report.lines) {
    if (has_several_files && line.text && std::exchange(file, line.file) != line.file)
      table += row("", "", "", "", "", "# " + file);
    const auto count = [&](Event event) {
      return line.events.contains(event) ? std::to_string(line.events.at(event).count) : "";
    };
    table += row(count(Event::saturated), count(Event::underflow),
                 line.range ? show(line.range->low) : "", line.range ? show(line.range->high) : "",
                 line.number, line.text.value_or(fmt::format("{}:{}", line.file, line.number)));
    for (const auto& [event, occurrence] : line.events) {
      offenders +=
          fmt::format("{}{}: {} {}, first in {}\n", has_several_files ? line.file + ":" : "line ",
                      line.number, occurrence.count, to_string(event), describe_first(occurrence));
    }
  }
  if (const auto& fault = report.fault) {
    offenders += fmt::format("line {}: the launch stopped here, with {}\n", fault->line,
                             to_string(fault->kind));
  }
  return table + (offenders.empty() ? "No events.\n" : offenders);
}

}  // namespace sf
