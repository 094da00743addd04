// A report's figures in columns, beside the source lines that they are of.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sfjit/listing.hpp"
#include "sfjit/result.hpp"
#include "support/label.hpp"

namespace sfjit::runtime {

/// Cells are set to the right, but for the last of each row. A column that has no more than its
/// heading is left out, unless it is among the first `kept`.
std::string aligned(const std::vector<std::vector<std::string>>& rows, std::size_t kept = 0);

class LineTable {
 public:
  template <class Report>
  LineTable(const Report& report, std::vector<std::string> headings) {
    for (const sf::ListedLine& line : report.lines)
      has_several_files_ |= line.file != report.lines[0].file;
    if (!report.lines.empty()) file_ = report.lines[0].file;
    headings.insert(headings.end(),
                    {"label", "line", "| " + labelled(report.label, report.kernel)});
    rows_.push_back(std::move(headings));
  }

  /// A line that only computes indices is folded away, unless it `has_findings`.
  void add(const sf::ListedLine& line, std::vector<std::string> cells, bool has_findings);
  std::string text(std::size_t kept = 0) const { return aligned(rows_, kept); }
  /// As in "line 9, called at 16:25".
  std::string name_of(const sf::ListedLine& line) const;

 private:
  std::vector<std::vector<std::string>> rows_;
  std::string file_;  // of the first line
  bool has_several_files_ = false;
};

/// These are empty for nothing, or for a count of 0.
std::string count_cell(std::uint64_t count);
std::string bits_cell(std::optional<int> bits);
std::string value_cell(std::optional<double> value);

/// A report's last sentence, if there was a fault.
std::string stopped_by(const std::optional<sf::Fault>& fault);

}  // namespace sfjit::runtime
