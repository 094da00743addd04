#include "tools/fuzz/commands.hpp"

#include <unistd.h>

#include <cmath>
#include <csignal>

#include "files/errors.hpp"
#include "files/text.hpp"
#include "files/whole_files.hpp"
#include "tools/fuzz/report.hpp"
#include "tools/fuzz/sandbox.hpp"

namespace sfjit::fuzz {
namespace {

using files::reject;

constexpr std::size_t largest_reproducer = 256 << 20;

volatile std::sig_atomic_t interrupted = 0;

/// The first Ctrl-C ends the run with its report, and the second at once.
void wind_down(int) {
  interrupted = 1;
  std::signal(SIGINT, SIG_DFL);
}

double seconds_in(std::string_view text) {
  if (text.empty()) return HUGE_VAL;
  const std::size_t unit = std::string_view("smh").find(text.back());
  const bool has_unit = unit != std::string_view::npos;
  const double count = parse_float(text.substr(0, text.size() - (has_unit ? 1 : 0))).value_or(0);
  if (!(count > 0)) reject("--time {} should be a time such as 90, 90s, 10m or 2h", text);
  return count * std::pow(60, has_unit ? unit : 0);
}

void choose_shard(Campaign& campaign, std::string_view text) {
  if (text.empty()) return;
  const std::size_t slash = text.find('/');
  const std::int64_t shard = parse_integer(text.substr(0, slash)).value_or(-1);
  const std::int64_t shards = parse_integer(text.substr(slash + 1)).value_or(0);
  if (slash == std::string_view::npos || shard < 0 || shards < 1 || shard > shards)
    reject("--shard {} should be I/N, with I from 0 to N-1 or from 1 to N", text);
  campaign.shard = shard % shards;
  campaign.shards = shards;
}

int conclude(const Options& options, const Results& results,
             const std::vector<std::string>& files) {
  const Campaign& campaign = options.campaign;
  fmt::print("{}", campaign.subject == Subject::kernels
                       ? (options.json ? json_report : text_report)(campaign, results, files)
                       : drawn_report(campaign, results, options.json));
  return results.findings.empty() ? 0 : 1;
}

}  // namespace

int fuzz(Options options) {
  Campaign& campaign = options.campaign;
  choose_shard(campaign, options.shard);
  const double seconds = seconds_in(options.time);
  const auto file_for = [&](std::uint64_t index) {
    return fmt::format("{}/finding-{}-{}-{}.json", options.folder,
                       campaign.core ? campaign.core : to_string(campaign.backend), campaign.seed,
                       index);
  };
  std::error_code reported_below;
  std::filesystem::create_directories(options.folder, reported_below);
  files::check_writable(file_for(0));

  const bool live = isatty(STDERR_FILENO) != 0;
  std::vector<std::string> files;
  campaign.proceed = [&](const Results& results) {
    // Saved at once, in case the run is killed.
    while (campaign.subject == Subject::kernels && files.size() < results.findings.size()) {
      const Finding& finding = results.findings[files.size()];
      files::replace_file(files.emplace_back(file_for(finding.index)),
                          to_reproducer(finding.reduced));
    }
    if (live) fmt::print(stderr, "\r{}\x1b[K", progress_line(campaign.subject, results));
    return interrupted == 0 && results.elapsed.count() < seconds;
  };
  std::signal(SIGINT, wind_down);
  const Results results = campaign.run();
  if (live) fmt::print(stderr, "\r\x1b[K");
  return conclude(options, results, files);
}

int replay(const Options& options) {
  Sandbox sandbox({}, options.campaign.patience);
  Results results;
  std::vector<std::string> files;
  for (std::size_t at = 0; at < options.replays.size(); ++at) {
    const std::string& file = options.replays[at];
    Case saved = from_reproducer(files::read_input(file, largest_reproducer), file);
    const Verdict verdict = sandbox.run(saved);
    results.coverage += verdict.coverage;
    if (!options.json)
      fmt::print("{}: {}\n", file, verdict.finding.empty() ? "no mismatch" : verdict.finding);
    if (verdict.finding.empty()) continue;
    saved.finding = verdict.finding;
    results.findings.push_back({at, std::move(saved)});
    files.push_back(file);
  }
  return options.json ? conclude(options, results, files) : files.empty() ? 0 : 1;
}

}  // namespace sfjit::fuzz
