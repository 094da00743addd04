#include "runtime/reports/line_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace sfjit::runtime {

std::string aligned(const std::vector<std::vector<std::string>>& rows, std::size_t kept) {
  std::vector<std::size_t> widths(rows[0].size() - 1);
  for (std::size_t column = 0; column < widths.size(); ++column) {
    for (std::size_t row = 1; row < rows.size(); ++row)
      widths[column] = std::max(widths[column], rows[row][column].size());
    if (widths[column] > 0 || column < kept)
      widths[column] = std::max(widths[column], rows[0][column].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] > 0) text += fmt::format("{:>{}} ", row[column], widths[column]);
    }
    text += row.back();
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

void LineTable::add(const sf::ListedLine& line, std::vector<std::string> cells, bool has_findings) {
  if (line.only_indices && !has_findings) return;
  cells.push_back(line.label);
  const bool names_file = line.text && line.file != file_;
  cells.push_back(fmt::format(
      "{}{}", names_file ? std::filesystem::path(line.file).filename().string() + ":" : "",
      line.number));
  // A helper's lines stand behind one more bar than the line that calls it.
  cells.push_back(std::string(line.callers.size() + 1, '|') + " " +
                  line.text.value_or(fmt::format("{}:{}", line.file, line.number)));
  rows_.push_back(std::move(cells));
}

std::string LineTable::name_of(const sf::ListedLine& line) const {
  const auto prefix = [&](const std::string& file) { return has_several_files_ ? file + ":" : ""; };
  std::string name =
      fmt::format("{}{}", has_several_files_ ? prefix(line.file) : "line ", line.number);
  for (const sf::SourceLocation& call : line.callers) {
    name += fmt::format(", {} {}{}:{}", &call == line.callers.data() ? "called at" : "from",
                        prefix(call.file), call.line, call.column);
  }
  return line.label.empty() ? name : fmt::format("{}, in {}", name, line.label);
}

std::string count_cell(std::uint64_t count) { return count == 0 ? "" : std::to_string(count); }

std::string bits_cell(std::optional<int> bits) { return bits ? std::to_string(*bits) : ""; }

std::string value_cell(std::optional<double> value) {
  if (!value) return "";
  // Adding 0 drops the sign of a negative zero.
  return std::abs(*value) < 1000 ? fmt::format("{:.5f}", *value + 0.0)
                                 : fmt::format("{:.3g}", *value);
}

std::string stopped_by(const std::optional<sf::Fault>& fault) {
  if (!fault) return "";
  return fmt::format("line {}: the launch stopped here, with {}\n", fault->line,
                     to_string(fault->kind));
}

}  // namespace sfjit::runtime
