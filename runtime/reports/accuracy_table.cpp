// An sf::AccuracyReport as text, and the reports of an sf::Twins.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "files/text.hpp"
#include "runtime/reports/line_table.hpp"
#include "runtime/reports/reports.hpp"
#include "support/float_mode.hpp"

namespace sfjit::runtime {
namespace {

using Line = sf::AccuracyReport::Line;

std::string decibel_cell(std::optional<double> snr) {
  if (!snr) return "";
  if (std::isnan(*snr)) return "?";
  return *snr == HUGE_VAL ? "exact" : fmt::format("{:.1f}", *snr);
}

LineTable table_for(const sf::AccuracyReport& report) {
  return {report, {"SNR dB", "own dB", "     low", "    high", "bits", "wraps", "saturated"}};
}

/// As in "x, w and the int coefficients on lines 3 and 5", or nothing.
std::string taken_as_exact(const sf::AccuracyReport& report) {
  std::vector<std::string> names = report.exact_buffers, places;
  for (const Line& line : report.lines) {
    const std::string file = std::filesystem::path(line.file).filename();
    const std::string place =
        fmt::format("{}{}", line.file == report.lines[0].file ? "" : file + ":", line.number);
    if (line.has_int_coefficients && std::ranges::count(places, place) == 0)
      places.push_back(place);
  }
  if (!places.empty())
    names.push_back(fmt::format("the int coefficients on line{} {}", places.size() > 1 ? "s" : "",
                                listed(places)));
  return listed(names);
}

/// To three digits, and downward, so that the factor as printed still fits.
std::string format_scale(double scale) {
  const double step = std::pow(10, std::floor(std::log10(scale)) - 2);
  return fmt::format("{:.3g}", std::floor(scale / step) * step);
}

constexpr const char* inherited = "Its twins fit, so the cause is the error that it is given.";

std::string remedy_for_wraps(const Line& line) {
  return line.bits > 64 ? fmt::format("Its ints need {} bits, and have 64.", *line.bits)
                        : inherited;
}

std::string remedy_for_saturation(const Line& line) {
  if (line.withheld) return "With no certain twins, the scale that would fit is not known.";
  if (!line.scale) return inherited;
  if (*line.scale == 0) return "Its twins grow without bound.";
  const int bits = static_cast<int>(std::ceil(-std::log2(*line.scale)));
  return fmt::format("It would fit if scaled by {}, or with {} more of headroom.",
                     format_scale(*line.scale), counted(bits, "bit"));
}

}  // namespace

std::string describe(const sf::AccuracyReport::Written& buffer) {
  if (buffer.elements == 0) return "nothing was written";
  const std::string elements = counted(buffer.elements, "element");
  if (buffer.withheld())
    return fmt::format("no figure for its {}, since some have no certain twin", elements);
  if (buffer.snr_db == HUGE_VAL) return "no error in " + elements;
  return fmt::format("SNR {:.1f} dB, largest error {:.3g}, bias {:.3g}, over {}", buffer.snr_db,
                     buffer.max_error, buffer.bias, elements);
}

std::string accuracy_summary(std::span<const sf::AccuracyReport> reports, const char* unit) {
  std::vector<std::vector<std::string>> rows{{unit, "kernel", "buffer", "SNR dB", "largest error",
                                              "bias", "wraps", "saturated", "taken as exact",
                                              "| loses most"}};
  int launches = 0;
  for (const sf::AccuracyReport& report : reports) {
    std::uint64_t wraps = 0, saturated = 0;
    for (const sf::AccuracyReport::Line& line : report.lines) {
      wraps += line.wraps;
      saturated += line.saturated;
    }
    const auto ambiguous = std::ranges::find_if(
        report.lines, [](const Line& line) { return line.ambiguity.has_value(); });
    const std::string remark =
        report.fault ? fmt::format("stopped by {}", to_string(report.fault->kind))
        : ambiguous != report.lines.end()
            ? table_for(report).name_of(*ambiguous) + " has no certain twin"
        : report.worst_line ? table_for(report).name_of(report.lines[*report.worst_line])
                            : "";
    ++launches;
    for (const sf::AccuracyReport::Written& buffer : report.buffers) {
      const auto figure = [&](double error) {
        return buffer.elements > 0 && !buffer.withheld() ? fmt::format("{:.3g}", error) : "";
      };
      rows.push_back({std::to_string(launches), labelled(report.label, report.kernel), buffer.name,
                      buffer.elements > 0 ? decibel_cell(buffer.snr_db) : "unwritten",
                      figure(buffer.max_error), figure(buffer.bias), count_cell(wraps),
                      count_cell(saturated), taken_as_exact(report), "| " + remark});
    }
  }
  return rows.size() > 1 ? aligned(rows) : "No launch has written a buffer.\n";
}

std::string accuracy_findings(const sf::AccuracyReport& report) {
  const DefaultFloatMode float_mode;
  const LineTable table = table_for(report);
  std::string text;
  for (const sf::AccuracyReport::Written& buffer : report.buffers)
    text += fmt::format("{}: {}\n", buffer.name, describe(buffer));
  if (const std::string exact = taken_as_exact(report); !exact.empty())
    text += fmt::format("Taken as exact: {}.\n", exact);
  if (report.worst_line) {
    const Line& line = report.lines.at(*report.worst_line);
    text += fmt::format("{}: loses most. By itself it would leave {} dB.\n", table.name_of(line),
                        decibel_cell(line.own_snr_db));
  }
  for (const Line& line : report.lines) {
    if (line.ambiguity)
      text += fmt::format("{}: has no certain twin: {}.\n", table.name_of(line), *line.ambiguity);
    if (line.wraps > 0) {
      text += fmt::format("{}: {} wrapped. {}\n", table.name_of(line), line.wraps,
                          remedy_for_wraps(line));
    }
    if (line.saturated > 0) {
      text += fmt::format("{}: {} saturated. {}\n", table.name_of(line), line.saturated,
                          remedy_for_saturation(line));
    }
  }
  return text + stopped_by(report.fault);
}

}  // namespace sfjit::runtime

namespace sf {

using namespace sfjit::runtime;

std::string to_string(const AccuracyReport& report) {
  const sfjit::DefaultFloatMode float_mode;
  LineTable table = table_for(report);
  for (const AccuracyReport::Line& line : report.lines) {
    table.add(line,
              {line.withheld ? "?" : decibel_cell(line.snr_db), decibel_cell(line.own_snr_db),
               line.range ? value_cell(line.range->low) : "",
               line.range ? value_cell(line.range->high) : "", bits_cell(line.bits),
               count_cell(line.wraps), count_cell(line.saturated)},
              line.wraps + line.saturated > 0);
  }
  return table.text() + accuracy_findings(report);
}

std::string to_string(const Twins& twins) {
  const sfjit::DefaultFloatMode float_mode;
  return accuracy_summary(twins.reports(), "launch");
}

}  // namespace sf
