#pragma once

#include <string>
#include <vector>

#include "tools/fuzz/campaign.hpp"

namespace sfjit::fuzz {

std::string progress_line(Subject subject, const Results& results);
/// `files` has the reproducer of each finding.
std::string text_report(const Campaign& campaign, const Results& results,
                        const std::vector<std::string>& files);
std::string json_report(const Campaign& campaign, const Results& results,
                        const std::vector<std::string>& files);

/// The ops, fault kinds and paths that were never reached.
std::vector<std::string> gaps(const Coverage& coverage, const Campaign& campaign);

/// For pipelines or feedback, whose findings have a command in place of a file.
std::string drawn_report(const Campaign& campaign, const Results& results, bool as_json);

}  // namespace sfjit::fuzz
