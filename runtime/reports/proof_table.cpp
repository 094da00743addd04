// An sf::ProofReport as text.
#include <fmt/format.h>

#include <cmath>

#include "files/text.hpp"
#include "runtime/reports/proof_parts.hpp"
#include "support/float_mode.hpp"

namespace sf {
namespace {

using namespace sfjit::runtime;

/// Each follows "may" and "made it".
const char* verb_for(Hazard hazard) {
  switch (hazard) {
    case Hazard::saturated: return "saturate";
    case Hazard::div0: return "divide by zero";
    case Hazard::invalid: return "take the root of a negative";
    default: return to_string(hazard);
  }
}

/// Small figures keep their digits, and so their sign.
std::string headroom_cell(std::optional<double> decibels) {
  if (!decibels || std::isinf(*decibels)) return "";
  return fmt::format("{:.{}f}", *decibels, std::abs(*decibels) < 0.1 ? 4 : 1);
}

LineTable table_for(const ProofReport& report) {
  return {report, {"     low", "    high", "headroom dB", "bits"}};
}

std::string verdict(const ProofReport& report) {
  std::vector<std::string> fixed = report.fixed_buffers;
  fixed.insert(fixed.end(), report.fixed_scalars.begin(), report.fixed_scalars.end());
  const std::string proviso =
      fixed.empty() ? "" : fmt::format(", with {} held fixed as given", sfjit::listed(fixed));
  if (report.proved) {
    return fmt::format(
        "Proved{}: for all data within the ranges, nothing saturates, wraps or faults, "
        "and there is no div0 or invalid.\n",
        proviso);
  }
  const auto& found = report.counterexample;
  if (!found) {
    return fmt::format(
        "Not proved{}. That is no counter-example: bounds can be wider than any data reach.\n",
        proviso);
  }
  std::vector<std::string> scalars;
  for (const auto& [name, argument] : found->arguments) {
    if (const auto* scalar = std::get_if<Scalar>(&argument))
      scalars.push_back(fmt::format("{}={}", name, to_string(*scalar)));
  }
  return fmt::format("Not proved, and not safe{}: running {} made it {}.{}\n", proviso,
                     found->arguments.empty() ? "the given data" : "a counter-example",
                     what_happened(report, found->hazard, found->line),
                     scalars.empty() ? "" : fmt::format(" That has {}.", fmt::join(scalars, ", ")));
}

}  // namespace

const char* to_string(Hazard hazard) {
  if (hazard == Hazard::wrap) return "wrap";
  return hazard == Hazard::fault ? "fault" : to_string(static_cast<Event>(hazard));
}

std::string to_string(const ProofReport& report) {
  const sfjit::DefaultFloatMode float_mode;
  return proof_findings(report) + verdict(report) +
         (report.is_up_to_first_hazard ? feedback_advice(report.proved_ranges) : "");
}

}  // namespace sf

namespace sfjit::runtime {

using sf::Hazard;
using sf::ProofReport;

std::string what_happened(const ProofReport& report, Hazard hazard, std::size_t line) {
  return fmt::format("{} on {}", sf::verb_for(hazard),
                     sf::table_for(report).name_of(report.lines.at(line)));
}

std::string feedback_advice(const std::map<std::string, sf::ValueRange>& proved_ranges) {
  // A value's five decimals quantize to its code again.
  const auto end = [](double value) {
    return fmt::format("{:.{}f}", value, value == std::floor(value) ? 0 : 5);
  };
  std::vector<std::string> ranges;
  ranges.reserve(proved_ranges.size());
  for (const auto& [name, range] : proved_ranges)
    ranges.push_back(fmt::format("{}={}:{}", name, end(range.low), end(range.high)));
  return fmt::format(
      "The figures hold up to the first hazard.{}\n",
      ranges.empty() ? "" : fmt::format(" It is proved for {}.", fmt::join(ranges, " ")));
}

std::string proof_findings(const ProofReport& report) {
  LineTable table = sf::table_for(report);
  std::string doubts;
  for (const ProofReport::Line& line : report.lines) {
    table.add(line,
              {line.range ? value_cell(line.range->low) : "",
               line.range ? value_cell(line.range->high) : "", sf::headroom_cell(line.headroom_db),
               bits_cell(line.bits)},
              !line.hazards.empty());
    std::vector<const char*> verbs;
    for (const Hazard hazard : line.hazards) verbs.push_back(sf::verb_for(hazard));
    if (!verbs.empty())
      doubts += fmt::format("{}: may {}\n", table.name_of(line), fmt::join(verbs, ", or "));
  }
  return table.text() + doubts;
}

}  // namespace sfjit::runtime
