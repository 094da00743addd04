// Values in text, as people and spreadsheets save them. docs/files.md gives the rules.
#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <cmath>

#include "sfjit/policy.hpp"
#include "text/text.hpp"
#include "tools/common/array_files.hpp"
#include "tools/common/buffers.hpp"
#include "tools/common/elements.hpp"
#include "tools/common/errors.hpp"
#include "tools/common/table_rows.hpp"

namespace sfjit::tools {
namespace {

constexpr std::size_t none = std::string_view::npos;

std::string with_decimal_point(std::string_view cell) {
  std::string text(cell);
  if (text.find('.') == std::string::npos) boost::replace_first(text, ",", ".");
  return text;
}

bool is_number(std::string_view cell) { return parse_float(with_decimal_point(cell)).has_value(); }

bool stands_for_a_missing_value(std::string_view cell) {
  constexpr std::array words{"na",  "n/a",     "n.a.", "n.d.", "<na>", "null", "none",
                             "nil", "missing", "-",    "--",   ".",    "?"};
  const std::string lower = boost::to_lower_copy(std::string(cell));
  return std::ranges::count(words, lower) > 0 || cell.starts_with('#') || lower.starts_with("err:");
}

/// A number with marks around it or a unit after it, as in "(0.5)", "< 0.001", "5%" or "0.5 V".
bool is_odd_value(std::string_view cell) {
  const auto has_words = [](std::string_view text) {
    // One character beyond ASCII may be a sign, such as that of a currency.
    const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
    const auto is_wide = [](char c) { return (c & 0x80) != 0 && starts_character(c); };
    return std::ranges::any_of(text, is_letter) || std::ranges::count_if(text, is_wide) > 1;
  };
  const std::size_t digit = cell.find_first_of("0123456789");
  if (digit == none || has_words(cell.substr(0, digit))) return false;
  const std::string_view rest = cell.substr(digit);
  const std::size_t space = rest.find(' ');
  return space == none || !has_words(rest.substr(space)) || rest.starts_with("0.") ||
         rest.starts_with("0,");
}

/// As an East Asian keyboard types one: U+FF0B to U+FF19 are the signs, the marks and the digits.
bool is_full_width_number(std::string_view cell) {
  std::size_t at = 0;
  while (at < cell.size() && cell.substr(at, 3) >= "\uFF0B" && cell.substr(at, 3) <= "\uFF19")
    at += 3;
  return at > 0 && at == cell.size();
}

/// "about 0.5" may be a value, and "gain 0.5" a heading.
bool ends_in_a_fraction(std::string_view cell) {
  const std::string_view word = cell.substr(cell.rfind(' ') + 1);
  const auto value = parse_float(word);
  return value && *value != 0 && std::abs(*value) < 1;
}

/// Words, and no cell that is or may have been a value.
bool is_heading(const std::vector<std::string_view>& cells, bool follows_a_heading) {
  const auto is_value = [&](const std::string_view& cell) {
    if (cell == "-" && follows_a_heading && cells.size() > 1) return false;  // it has no unit
    if (&cell != cells.data() && parse_integer(cell).value_or(0) > 1) return false;  // "Run 12"
    return is_number(cell) || stands_for_a_missing_value(cell) || is_odd_value(cell) ||
           is_full_width_number(cell);
  };
  return std::ranges::none_of(cells, is_value);
}

bool has_only_empty_cells(const Row& row) { return row.text.find_first_not_of(" \t,;\"") == none; }

struct Body {
  std::optional<Row> header;
  std::vector<Row> rows;
};

/// What lies between the headings and the padding that a spreadsheet leaves at the end.
Body body_of(std::span<const Row> all, char separator, const std::string& name) {
  while (!all.empty() && has_only_empty_cells(all.back())) all = all.first(all.size() - 1);
  Body body;
  bool has_begun = false;
  std::vector<int> blanks;
  for (const Row& row : all) {
    if (row.text.find_first_not_of(separator == '\t' ? " " : " \t") == none) {
      if (has_begun) blanks.push_back(row.number);
    } else if (has_only_empty_cells(row)) {
      body.rows.push_back(row);
    } else if (!has_begun && is_heading(cells_of(row.text, separator), body.header.has_value())) {
      body = {row, {}};
    } else {
      has_begun = true;
      body.rows.push_back(row);
    }
  }
  if (!has_begun && !all.empty())
    reject("{}: there are no numbers, from row {} on", name, all[0].number);
  if (body.header &&
      std::ranges::any_of(cells_of(body.header->text, separator), ends_in_a_fraction)) {
    sf::warn(fmt::format("{}: took row {}, '{}', for a heading", name, body.header->number,
                         trim(body.header->text).substr(0, 40)));
  }
  // With one column, a spreadsheet writes a missing value as a blank line.
  if (separator == single_column && !blanks.empty()) {
    sf::warn(fmt::format("{}: skipped {} among the values, first at row {}", name,
                         counted(blanks.size(), "blank line"), blanks[0]));
  }
  return body;
}

/// "0,5" alone on each row is one value with a decimal comma, or two whole numbers.
void check_commas(std::span<const Row> rows, const std::string& name) {
  const auto could_be_one_value = [](const Row& row) {
    const std::string_view text = trim(row.text);
    return text.find_first_of(".\"") == std::string_view::npos && !text.ends_with(',') &&
           is_number(text);
  };
  const auto first = std::ranges::find_if(
      rows, [](const Row& row) { return row.text.find(',') != std::string_view::npos; });
  if (first == rows.end() || !std::ranges::all_of(rows, could_be_one_value)) return;
  reject(
      "{}: row {} is ambiguous: '{}' may be one value with a decimal comma, or two values. Write "
      "decimal points, or end each row with ';'",
      name, first->number, trim(first->text).substr(0, 40));
}

}  // namespace

sf::Buffer decode_table(std::string_view bytes, const std::string& name, sf::ElementType type) {
  std::string text = plain_text(bytes);
  if (text.find('\0') != std::string::npos) reject("{}: this is no text file", name);
  boost::replace_all(text, "\u2212", "-");
  boost::replace_all(text, "\u00A0", " ");
  std::erase(text, '\x1A');  // DOS marks the end of a file with it
  const std::vector<Row> all_rows = rows_of(text);
  const char separator = separator_of(all_rows);
  const auto [header, rows] = body_of(all_rows, separator, name);
  if (separator == ',' && type == sf::ElementType::sf16) check_commas(rows, name);
  // A separator may end every row, unless a header names the column after it.
  const auto ends_with_separator = [&](const Row& row) {
    return cells_of(row.text, separator).back().empty();
  };
  const auto width = [&](const Row& row) { return cells_of(row.text, separator).size(); };
  const bool terminated =
      std::ranges::all_of(rows, ends_with_separator) &&
      !(header && width(*header) == width(rows[0]) && !ends_with_separator(*header));

  std::vector<std::int64_t> elements;
  Converter converter(type);
  std::size_t columns = 0;
  for (const Row& row : rows) {
    std::vector<std::string_view> cells = cells_of(row.text, separator);
    if (terminated && cells.size() > 1) cells.pop_back();
    for (std::size_t column = 0; column < cells.size(); ++column) {
      // Among ints, a comma in a cell would more likely mark thousands than a fraction.
      const auto element = converter.from_text(
          type == sf::ElementType::sf16 ? with_decimal_point(cells[column]) : cells[column]);
      if (!element) {
        reject("{}: row {}, column {} is {}", name, row.number, column + 1,
               cells[column].empty() ? "empty"
                                     : fmt::format("'{}', which is {}", cells[column].substr(0, 40),
                                                   converter.refusal()));
      }
      elements.push_back(*element);
    }
    if (columns == 0) columns = cells.size();
    if (cells.size() != columns) {
      reject("{}: row {}, column {} is {}, since row {} has {}", name, row.number,
             std::min(cells.size(), columns) + 1,
             cells.size() < columns ? "missing" : "one too many", rows[0].number,
             counted(columns, "value"));
    }
  }
  converter.apply_policy(name);
  const bool is_matrix = rows.size() > 1 && columns > 1;
  return sf::Device().upload_ints(
      elements, type,
      is_matrix ? sf::Shape{std::ssize(rows), static_cast<std::int64_t>(columns)} : sf::Shape());
}

std::string encode_table(const sf::Buffer& buffer, char separator) {
  const std::int64_t columns = buffer.shape().size() > 1 ? buffer.shape().back() : 1;
  std::string text;
  std::int64_t written = 0;
  for (const std::int64_t element : buffer.ints()) {
    if (buffer.element_type() != sf::ElementType::sf16) {
      text += fmt::to_string(element);
    } else {
      // "0,0" would be ambiguous.
      text +=
          element == 0 ? "0.0" : fmt::to_string(static_cast<double>(element) / (sf::max_code + 1));
    }
    text += ++written % columns == 0 ? '\n' : separator;
  }
  return text;
}

}  // namespace sfjit::tools
