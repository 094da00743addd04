// An sf::ProofReport as text.
#include <fmt/format.h>

#include <cmath>

#include "files/text.hpp"
#include "runtime/reports/line_table.hpp"
#include "sfjit/proof.hpp"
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

std::string verdict(const ProofReport& report, const LineTable& table) {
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
        "Not proved{}. That is no counter-example: bounds can be wider than any data reach, and "
        "around a feedback loop they often are.\n",
        proviso);
  }
  std::vector<std::string> scalars;
  for (const auto& [name, argument] : found->arguments) {
    if (const auto* scalar = std::get_if<Scalar>(&argument))
      scalars.push_back(fmt::format("{}={}", name, to_string(*scalar)));
  }
  return fmt::format("Not proved, and not safe{}: running {} made it {} on {}.{}\n", proviso,
                     found->arguments.empty() ? "the given data" : "a counter-example",
                     verb_for(found->hazard), table.name_of(report.lines.at(found->line)),
                     scalars.empty() ? "" : fmt::format(" That has {}.", fmt::join(scalars, ", ")));
}

}  // namespace

const char* to_string(Hazard hazard) {
  if (hazard == Hazard::wrap) return "wrap";
  return hazard == Hazard::fault ? "fault" : to_string(static_cast<Event>(hazard));
}

std::string to_string(const ProofReport& report) {
  const sfjit::DefaultFloatMode float_mode;
  LineTable table(report.kernel, report.lines, {"     low", "    high", "headroom dB", "bits"});
  std::string doubts;
  for (const ProofReport::Line& line : report.lines) {
    table.add(line, {line.range ? value_cell(line.range->low) : "",
                     line.range ? value_cell(line.range->high) : "",
                     headroom_cell(line.headroom_db), bits_cell(line.bits)});
    std::vector<const char*> verbs;
    for (const Hazard hazard : line.hazards) verbs.push_back(verb_for(hazard));
    if (!verbs.empty())
      doubts += fmt::format("{}: may {}\n", table.name_of(line), fmt::join(verbs, ", or "));
  }
  return table.text() + doubts + verdict(report, table);
}

}  // namespace sf
