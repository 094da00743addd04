#include "tools/fuzz/report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "jit/jit.hpp"

namespace sfjit::fuzz {
namespace {

using Json = nlohmann::ordered_json;

/// Counts by name, in three groups.
Json coverage_table(const Coverage& coverage, const Campaign& campaign) {
  const sf::Backend backend = campaign.backend;
  Json table;
  for (const ir::OpInfo& row : ir::op_table)
    table["ops"][std::string(row.name)] = coverage.ops[static_cast<std::size_t>(row.opcode)];
  for (std::size_t kind = 0; kind < coverage.faults.size(); ++kind)
    table["faults"][to_string(static_cast<sf::FaultKind>(kind))] = coverage.faults[kind];
  Json& paths = table["paths"];
  paths["in_order"] = coverage.launches - coverage.parallel;
  if (backend != sf::Backend::interp && !campaign.core) paths["parallel"] = coverage.parallel;
  if (backend != sf::Backend::jit) return table;
  for (std::size_t at = 0; at < coverage.paths.size(); ++at) {
    // Firmware has few of the hosts' paths, so its table lists those that it took.
    if (campaign.core ? coverage.paths[at] > 0
                      : loops::is_taken_on_hosts(static_cast<loops::Path>(at)))
      paths[loops::path_table[at].name] = coverage.paths[at];
  }
  for (std::size_t at = 0; at < coverage.routes.size() && !campaign.core; ++at)
    paths[builtins::route_names[at]] = coverage.routes[at];
  return table;
}

std::string processor_of(const Campaign& campaign) {
  return campaign.core ? campaign.core : jit::target().cpu;
}

std::string columns(const Json& counts) {
  constexpr std::size_t per_row = 3;
  std::string text;
  std::size_t shown = 0;
  for (const auto& [name, count] : counts.items()) {
    text += fmt::format("  {:<26}{:>7}", name, count.get<std::uint64_t>());
    ++shown;
    if (shown % per_row == 0 || shown == counts.size()) text += '\n';
  }
  return text;
}

}  // namespace

std::vector<std::string> gaps(const Coverage& coverage, const Campaign& campaign) {
  std::vector<std::string> names;
  for (const Json& group : coverage_table(coverage, campaign)) {
    for (const auto& [name, count] : group.items()) {
      if (count == 0) names.push_back(name);
    }
  }
  return names;
}

std::string progress_line(Subject subject, const Results& results) {
  const Coverage& coverage = results.coverage;
  const std::string end =
      fmt::format("{} mismatches, {:.0f} s", results.findings.size(), results.elapsed.count());
  if (const auto [proofs, proved, runs] = coverage.proofs; subject == Subject::feedback)
    return fmt::format("{} proofs, of which {} succeeded, held to {} runs, {}", proofs, proved,
                       runs, end);
  const double faulting = 100.0 * static_cast<double>(coverage.faulted()) /
                          static_cast<double>(std::max<std::uint64_t>(coverage.launches, 1));
  const bool of_kernels = subject == Subject::kernels;
  return fmt::format("{} {}, {} {} ({:.1f}% faulted), {}", coverage.kernels,
                     of_kernels ? "kernels" : "pipelines", coverage.launches,
                     of_kernels ? "launches" : "calls", faulting, end);
}

std::string text_report(const Campaign& campaign, const Results& results,
                        const std::vector<std::string>& files) {
  const Json table = coverage_table(results.coverage, campaign);
  std::string text =
      fmt::format("Kernels by op:\n{}Launches by fault:\n{}Code-generation paths:\n{}",
                  columns(table["ops"]), columns(table["faults"]), columns(table["paths"]));
  const std::vector<std::string> missed = gaps(results.coverage, campaign);
  text += missed.empty() ? "Every op, fault kind and path was reached.\n"
                         : fmt::format("Not reached: {}\n", fmt::join(missed, ", "));
  const ProofCoverage& proofs = results.coverage.proofs;
  text += fmt::format("{} proofs, of which {} succeeded, were held to {} runs.\n", proofs.proofs,
                      proofs.proved, proofs.runs);
  for (std::size_t at = 0; at < files.size(); ++at) {
    const Finding& finding = results.findings[at];
    text +=
        fmt::format("Kernel {}: {}\n  reduced to {} ops; sfjit-fuzz --replay {}\n", finding.index,
                    finding.reduced.finding, op_count(finding.reduced.kernel), files[at]);
  }
  return text + fmt::format("Seed {}, {} for {}: {}\n", campaign.seed, to_string(campaign.backend),
                            processor_of(campaign), progress_line(campaign.subject, results));
}

std::string json_report(const Campaign& campaign, const Results& results,
                        const std::vector<std::string>& files) {
  Json findings = Json::array();
  for (std::size_t at = 0; at < files.size(); ++at) {
    const Finding& finding = results.findings[at];
    findings.push_back({{"kernel", finding.index},
                        {"message", finding.reduced.finding},
                        {"ops", op_count(finding.reduced.kernel)},
                        {"file", files[at]}});
  }
  const Coverage& coverage = results.coverage;
  const Json report{{"seed", campaign.seed},
                    {"backend", to_string(campaign.backend)},
                    {"cpu", processor_of(campaign)},
                    {"kernels", coverage.kernels},
                    {"launches", coverage.launches},
                    {"faults", coverage.faulted()},
                    {"proofs", coverage.proofs.proofs},
                    {"proved", coverage.proofs.proved},
                    {"mismatches", results.findings.size()},
                    {"seconds", results.elapsed.count()},
                    {"findings", findings},
                    {"coverage", coverage_table(coverage, campaign)}};
  return report.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string drawn_report(const Campaign& campaign, const Results& results, bool as_json) {
  const char* const subject = campaign.subject == Subject::pipelines ? "pipelines" : "feedback";
  std::string text;
  Json findings = Json::array();
  for (const auto& [index, reduced] : results.findings) {
    const std::string command = fmt::format(
        "sfjit-fuzz --{0} --seed {1} --count {3} --shard {2}/{3}{4}", subject, campaign.seed, index,
        index + 1, campaign.core ? fmt::format(" --target {}", campaign.core) : "");
    text += fmt::format("Case {}: {}\n  {}\n", index, reduced.finding, command);
    findings.push_back({{"case", index}, {"message", reduced.finding}, {"command", command}});
  }
  if (!as_json)
    return text + fmt::format("Seed {}, for {}: {}\n", campaign.seed, processor_of(campaign),
                              progress_line(campaign.subject, results));
  const Json report{{"seed", campaign.seed},
                    {"subject", subject},
                    {"cases", results.coverage.kernels},
                    {"mismatches", results.findings.size()},
                    {"seconds", results.elapsed.count()},
                    {"findings", findings}};
  return report.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace sfjit::fuzz
