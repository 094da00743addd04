#include "files/table_body.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>

#include "files/errors.hpp"
#include "files/table_cells.hpp"
#include "files/text.hpp"
#include "sfjit/policy.hpp"

namespace sfjit::files {
namespace {

using Cells = std::vector<std::string_view>;
constexpr std::size_t none = std::string_view::npos;

bool has_only_empty_cells(const Row& row) { return row.text.find_first_not_of(" \t,;\"") == none; }

bool is_blank(const Row& row, char separator) {
  return row.text.find_first_not_of(separator == '\t' ? " " : " \t") == none;
}

/// Without the padding that a spreadsheet leaves at the end.
std::span<const Row> without_padding(std::span<const Row> rows) {
  while (!rows.empty() && has_only_empty_cells(rows.back())) rows = rows.first(rows.size() - 1);
  return rows;
}

/// Without the empty ones at its end.
Cells filled_cells(const Row& row, char separator) {
  Cells cells = cells_of(row.text, separator);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// Words, and no cell that is, holds or may have been a value.
bool is_heading(const Cells& cells, bool follows_a_heading) {
  return std::ranges::none_of(cells, [&](std::string_view cell) {
    if (cell == "-" && follows_a_heading && cells.size() > 1) return false;  // it has no unit
    return is_value(cell) || holds_value(cell);
  });
}

/// Whether a row with a number, such as "Rate,48000", is no row of values with a slip in it.
bool is_title(const Cells& cells, std::size_t columns, Reading reading, bool is_above_heading) {
  const auto may_be_element = [&](std::string_view cell) {
    const auto number = parse_float(with_decimal_point(cell));
    return number && (reading.type != sf::ElementType::sf16 || std::abs(*number) <= 1);
  };
  if (is_value(cells[0])) return false;
  if (is_above_heading)
    return cells.size() != columns || std::ranges::none_of(cells, may_be_element);
  // As in "Run 12" or "Recorded 12 March", where the values are apart by spaces.
  return !holds_value(cells[0]) && std::ranges::all_of(cells, [&](std::string_view cell) {
    if (!is_value(cell)) return !holds_value(cell);
    return parse_integer(cell) &&
           (!may_be_element(cell) || (&cell != &cells.back() && !is_number(cells.back())));
  });
}

Body body_from(std::optional<Row> header, std::span<const Row> rows, char separator,
               const std::string& name) {
  Body body{header, {}};
  std::vector<int> blanks;
  for (const Row& row : rows) {
    if (!is_blank(row, separator)) {
      body.rows.push_back(row);
    } else if (!body.rows.empty()) {
      blanks.push_back(row.number);
    }
  }
  // With one column, a spreadsheet writes a missing value as a blank line.
  if (separator == single_column && !blanks.empty()) {
    sf::warn(fmt::format("{}: skipped {} among the values, first at row {}", name,
                         counted(blanks.size(), "blank line"), blanks[0]));
  }
  return body;
}

}  // namespace

Body body_of(std::span<const Row> all, char separator, Reading reading, const std::string& name) {
  all = without_padding(all);
  const auto cells = [&](const Row& row) { return filled_cells(row, separator); };
  const auto first_numbers = std::ranges::find_if(all, [&](const Row& row) {
    return !cells(row).empty() && std::ranges::all_of(cells(row), is_number);
  });
  const std::size_t columns = first_numbers == all.end() ? 0 : cells(*first_numbers).size();
  const Row* last_heading = nullptr;
  for (const Row& row : std::span(all.begin(), first_numbers)) {
    if (!cells(row).empty() && is_heading(cells(row), &row != all.data())) last_heading = &row;
  }

  std::optional<Row> header;
  std::size_t skipped = 0;
  for (const Row& row : all) {
    if (cells(row).empty()) continue;
    if (!is_heading(cells(row), header.has_value()) &&
        !is_title(cells(row), columns, reading, last_heading && &row < last_heading))
      break;
    header = row;
    skipped = &row - all.data() + 1;
  }
  if (skipped == all.size() && !all.empty())
    reject("{}: there are no numbers, from row {} on", name, all[0].number);
  Body body = body_from(header, all.subspan(skipped), separator, name);
  if (last_heading && last_heading >= all.data() + skipped) {
    body.advice = fmt::format(". To skip the rows above a heading and take its column, write {}:{}",
                              name, cells(*last_heading).back().substr(0, 40));
  } else if (!body.rows.empty() && !cells(body.rows[0]).empty() &&
             !is_value(cells(body.rows[0])[0])) {
    body.advice = fmt::format(". If row {} is a heading, start it with '#'", body.rows[0].number);
  }
  return body;
}

Body body_under(const std::string& heading, std::span<const Row> all, char separator,
                const std::string& name) {
  all = without_padding(all);
  const auto cells = [&](const Row& row) { return filled_cells(row, separator); };
  const bool has_own_case = std::ranges::any_of(
      all, [&](const Row& row) { return std::ranges::count(cells(row), heading) > 0; });
  const auto is_wanted = [&](std::string_view cell) {
    return has_own_case ? cell == heading : boost::iequals(cell, heading);
  };
  // An instrument may also name the column among its settings, above the heading itself.
  const Row* header = nullptr;
  std::size_t column = 0;
  for (const Row& row : all) {
    const Cells own = cells(row);
    if (header && !own.empty() && std::ranges::all_of(own, is_number)) break;
    const auto found = std::ranges::find_if(own, is_wanted);
    if (found == own.end() || std::ranges::all_of(own, is_number)) continue;
    header = &row;
    column = found - own.begin();
  }
  if (!header) reject("{} has no heading '{}'", name, heading);
  if (std::ranges::count_if(cells(*header), is_wanted) > 1)
    reject("{}: row {} has the heading '{}' more than once", name, header->number, heading);

  // Units may stand below the heading, and settings beside the columns.
  const std::size_t columns = cells(all.back()).size();
  std::span rows = all.subspan(header - all.data() + 1);
  for (; !rows.empty(); rows = rows.subspan(1)) {
    Cells own = cells(rows[0]);
    own.resize(std::min(own.size(), std::max(columns, column + 1)));
    if (!is_blank(rows[0], separator) && (own.empty() || !is_heading(own, true))) break;
  }
  if (rows.empty()) reject("{}: there are no numbers under the heading '{}'", name, heading);
  const std::size_t named = cells_of(header->text, separator).size();
  if (columns > named || (separator == ' ' && columns != named)) {
    reject("{}: row {} has {}, and row {} has {}, so it is not clear which is under '{}'", name,
           header->number, counted(named, "heading"), all.back().number, counted(columns, "cell"),
           heading);
  }
  Body body = body_from(*header, rows, separator, name);
  body.column = column;
  return body;
}

}  // namespace sfjit::files
