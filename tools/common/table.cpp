// Values in text, as people and spreadsheets save them. docs/files.md gives the rules.
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>

#include "runtime/launch/policy.hpp"
#include "text/text.hpp"
#include "tools/common/array_files.hpp"
#include "tools/common/buffers.hpp"
#include "tools/common/errors.hpp"

namespace sfjit::tools {
namespace {

constexpr char single_column = '\n';

struct Row {
  int number;
  std::string_view text;
};

/// The position of the first of `marks` that is not in quotes, or the end.
std::size_t find_unquoted(std::string_view text, std::string_view marks) {
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (!quoted && marks.find(text[at]) != std::string_view::npos) return at;
  }
  return text.size();
}

std::string_view unquoted(std::string_view cell) {
  cell = trim(cell);
  const bool has_quotes =
      cell.size() >= 2 && (cell[0] == '"' || cell[0] == '\'') && cell.back() == cell[0];
  return has_quotes ? trim(cell.substr(1, cell.size() - 2)) : cell;
}

/// Without comments and empty rows. A spreadsheet writes an empty row as its separators.
std::vector<Row> rows_of(std::string_view text) {
  std::vector<Row> rows;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    // A spreadsheet's error, such as #N/A or #DIV/0!, is a word and no comment.
    const std::string_view comment = line.substr(find_unquoted(line, "#"));
    constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"};
    if (std::ranges::none_of(errors,
                             [&](const char* error) { return comment.starts_with(error); })) {
      line.remove_suffix(comment.size());
    }
    if (line.find_first_not_of(" \t,;\"\x1A") != std::string_view::npos)
      rows.push_back({number, line});
  }
  return rows;
}

bool starts_like_a_number(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\"'+-.");
  return first != std::string_view::npos && std::isdigit(static_cast<unsigned char>(text[first]));
}

char separator_of(const std::vector<Row>& rows) {
  const auto is_numeric = [](const Row& row) {
    return row.text.find_first_not_of(" \t\"',;+-.0123456789eEnaNAifIF") == std::string_view::npos;
  };
  std::vector<Row> sample;
  std::ranges::copy_if(rows, std::back_inserter(sample), is_numeric);
  if (sample.empty() && !rows.empty()) sample = {rows.back()};
  const auto has = [&](char mark) {
    return std::ranges::any_of(sample, [&](const Row& row) {
      return find_unquoted(trim(row.text), {&mark, 1}) < trim(row.text).size();
    });
  };
  if (has(';')) return ';';
  if (has(',') && (has('.') || !has('\t'))) return ',';
  return has('\t') ? '\t' : has(' ') ? ' ' : single_column;
}

std::vector<std::string_view> cells_of(std::string_view text, char separator) {
  std::vector<std::string_view> cells;
  for (bool more = true; more;) {
    if (separator == ' ') text = trim(text);
    const std::size_t end = find_unquoted(text, {&separator, 1});
    cells.push_back(unquoted(text.substr(0, end)));
    more = end < text.size();
    if (more) text.remove_prefix(end + 1);
  }
  return cells;
}

std::optional<sf::Literal> number_in(std::string_view cell) {
  std::string text(cell);
  if (text.find('.') == std::string::npos) boost::replace_first(text, ",", ".");
  return parse_value(text);
}

/// Words, and no cell that is or may have been a value.
bool is_heading(const std::vector<std::string_view>& cells) {
  const auto is_value = [&](std::string_view cell) {
    constexpr std::array missing{"NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-", "?"};
    if (std::ranges::count(missing, cell) > 0 || cell.starts_with('#')) return true;
    if (cell.data() != cells[0].data() && parse_integer(cell).value_or(0) > 1)
      return false;  // as in "Run 12"
    return number_in(cell) ||
           (starts_like_a_number(cell) && cell.find(' ') == std::string_view::npos);
  };
  return std::ranges::none_of(cells, is_value);
}

/// "0,5" alone on each row is one value with a decimal comma, or two whole numbers.
void check_commas(std::span<const Row> rows, const std::string& name) {
  const auto could_be_one_value = [](const Row& row) {
    const std::string_view text = trim(row.text);
    return text.find_first_of(".\"") == std::string_view::npos && !text.ends_with(',') &&
           number_in(text);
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

sf::Buffer decode_table(std::string_view bytes, const std::string& name) {
  std::string text = plain_text(bytes);
  if (text.find('\0') != std::string::npos) reject("{}: this is no text file", name);
  boost::replace_all(text, "\u2212", "-");
  boost::replace_all(text, "\u00A0", " ");
  const std::vector<Row> all_rows = rows_of(text);
  const char separator = separator_of(all_rows);
  const std::span<const Row> rows(
      std::ranges::find_if_not(
          all_rows, [&](const Row& row) { return is_heading(cells_of(row.text, separator)); }),
      all_rows.end());
  if (rows.empty() && !all_rows.empty())
    reject("{}: there are no numbers, from row {} on", name, all_rows[0].number);
  if (separator == ',') check_commas(rows, name);
  // A separator may end every row, unless a header names the column after it.
  const auto ends_with_separator = [&](const Row& row) {
    return cells_of(row.text, separator).back().empty();
  };
  const auto width = [&](const Row& row) { return cells_of(row.text, separator).size(); };
  const Row* header = !rows.empty() && rows.size() < all_rows.size() ? rows.data() - 1 : nullptr;
  const bool terminated =
      std::ranges::all_of(rows, ends_with_separator) &&
      !(header && width(*header) == width(rows[0]) && !ends_with_separator(*header));

  std::vector<std::int16_t> codes;
  runtime::EventTally tally;
  std::size_t columns = 0;
  for (const Row& row : rows) {
    std::vector<std::string_view> cells = cells_of(row.text, separator);
    if (terminated && cells.size() > 1) cells.pop_back();
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const auto number = number_in(cells[column]);
      if (!number) {
        reject("{}: row {}, column {} is {}", name, row.number, column + 1,
               cells[column].empty()
                   ? "empty"
                   : fmt::format("'{}', which is no number", cells[column].substr(0, 40)));
      }
      codes.push_back(tally.note(quantize(*number), *number, codes.size()));
    }
    if (columns == 0) columns = cells.size();
    if (cells.size() != columns) {
      reject("{}: row {}, column {} is {}, since row {} has {}", name, row.number,
             std::min(cells.size(), columns) + 1,
             cells.size() < columns ? "missing" : "one too many", rows[0].number,
             counted(columns, "value"));
    }
  }
  tally.apply_policy(name + ": ");
  const bool is_matrix = rows.size() > 1 && columns > 1;
  return sf::Device().upload_codes(
      codes,
      is_matrix ? sf::Shape{std::ssize(rows), static_cast<std::int64_t>(columns)} : sf::Shape());
}

std::string encode_table(const sf::Buffer& buffer) {
  const std::int64_t columns = buffer.shape().size() > 1 ? buffer.shape().back() : 1;
  std::string text;
  std::int64_t written = 0;
  for (const double value : buffer.values()) {
    text += to_string(sf::Literal(value));
    text += ++written % columns == 0 ? '\n' : ',';
  }
  return text;
}

}  // namespace sfjit::tools
