// Values in text, as people and spreadsheets save them. docs/files.md gives the rules.
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "files/array_files.hpp"
#include "files/elements.hpp"
#include "files/errors.hpp"
#include "files/table_body.hpp"
#include "files/table_cells.hpp"
#include "files/text.hpp"
#include "sfjit/policy.hpp"

namespace sfjit::files {
namespace {

constexpr std::size_t none = std::string_view::npos;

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

/// As in "12,500": one to three digits, and then groups of three.
bool may_be_grouped(std::string_view text, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t first = std::min(text.find(mark), text.size());
  if (first < 1 || first > 3 || (text.size() - first) % 4 != 0 ||
      (text[0] == '0' && first < text.size()))
    return false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_digit = text[at] >= '0' && text[at] <= '9';
    if (at >= first && (at - first) % 4 == 0 ? text[at] != mark : !is_digit) return false;
  }
  return true;
}

/// The first row that has the mark, if each row may be one int with that between its thousands.
const Row* find_thousands(std::span<const Row> rows, char mark) {
  const auto first =
      std::ranges::find_if(rows, [&](const Row& row) { return trim(row.text).find(mark) != none; });
  const bool all_may = std::ranges::all_of(
      rows, [&](const Row& row) { return may_be_grouped(trim(row.text), mark); });
  return all_may && first != rows.end() ? &*first : nullptr;
}

/// Whether an earlier release may have saved these very bytes, which must then open.
bool is_own_form(std::string_view bytes, std::span<const Row> rows) {
  const auto has_first_width = [&](const Row& row) {
    return std::ranges::count(row.text, ',') == std::ranges::count(rows[0].text, ',');
  };
  return bytes.ends_with('\n') && bytes.find_first_not_of("0123456789-,\n") == none &&
         bytes.find(",0") == none && std::ranges::all_of(rows, has_first_width);
}

void check_thousands(std::string_view bytes, std::span<const Row> rows, const std::string& name) {
  for (const char mark : {',', '.', ' '}) {
    const Row* const row = find_thousands(rows, mark);
    if (!row) continue;
    const std::string doubt =
        fmt::format("{}: row {} is ambiguous: '{}' may be one int with its thousands marked", name,
                    row->number, trim(row->text).substr(0, 40));
    if (!is_own_form(bytes, rows))
      reject("{}. Write ints with no marks, and ', ' between them", doubt);
    sf::warn(doubt + ". It is read as several, which is how sfjit saves them");
  }
}

std::int64_t element_of(Converter& converter, Reading reading, std::string_view cell,
                        const Row& row, std::size_t column, const std::string& name,
                        std::string_view advice = {}) {
  // Among ints, a comma in a cell would more likely mark thousands than a fraction.
  const auto element =
      converter.from_text(reading.takes_fractions() ? with_decimal_point(cell) : cell);
  if (element) return *element;
  reject("{}: row {}, column {} is {}{}", name, row.number, column + 1,
         cell.empty() ? "empty"
                      : fmt::format("'{}', which is {}", cell.substr(0, 40), converter.refusal()),
         advice);
}

}  // namespace

sf::Buffer decode_table(std::string_view bytes, const std::string& name, Reading reading,
                        const std::string& heading) {
  std::string text = plain_text(bytes);
  if (text.find('\0') != std::string::npos) reject("{}: this is no text file", name);
  boost::replace_all(text, "\u2212", "-");
  boost::replace_all(text, "\u00A0", " ");
  std::erase(text, '\x1A');  // DOS marks the end of a file with it
  const std::vector<Row> all_rows = rows_of(text);
  const char separator = separator_of(all_rows);
  const auto [header, rows, only_column, advice] =
      heading.empty() ? body_of(all_rows, separator, reading, name)
                      : body_under(heading, all_rows, separator, name);
  const auto width = [&](const Row& row) { return cells_of(row.text, separator).size(); };
  // A header that names each column shows that the rows have as many.
  const bool is_named =
      header && !rows.empty() && width(*header) > 1 && width(*header) == width(rows[0]);
  if (!reading.takes_fractions() && !(is_named && separator == ',') && !(only_column && is_named))
    check_thousands(bytes, rows, name);
  if (separator == ',' && reading.takes_fractions() && !(only_column && is_named))
    check_commas(rows, name);
  // A separator may end every row, unless a header names the column after it.
  const auto ends_with_separator = [&](const Row& row) {
    return cells_of(row.text, separator).back().empty();
  };
  const bool terminated = std::ranges::all_of(rows, ends_with_separator) &&
                          !(is_named && !ends_with_separator(*header));

  std::vector<std::int64_t> elements;
  Converter converter(reading);
  std::size_t columns = 0;
  for (const Row& row : rows) {
    std::vector<std::string_view> cells = cells_of(row.text, separator);
    if (terminated && cells.size() > 1) cells.pop_back();
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (only_column.value_or(column) == column)
        elements.push_back(
            element_of(converter, reading, cells[column], row, column, name, advice));
    }
    if (only_column && *only_column >= cells.size())
      reject("{}: row {}, column {} is missing", name, row.number, *only_column + 1);
    if (columns == 0) columns = cells.size();
    if (cells.size() != columns) {
      reject("{}: row {}, column {} is {}, since row {} has {}{}", name, row.number,
             std::min(cells.size(), columns) + 1,
             cells.size() < columns ? "missing" : "one too many", rows[0].number,
             counted(columns, "value"), advice);
    }
  }
  converter.apply_policy(name);
  const bool is_matrix = rows.size() > 1 && columns > 1 && !only_column;
  return sf::Device().upload_ints(
      elements, reading.type,
      is_matrix ? sf::Shape{std::ssize(rows), static_cast<std::int64_t>(columns)} : sf::Shape());
}

std::string encode_table(const sf::Buffer& buffer, char separator, std::optional<double> step) {
  const std::int64_t columns = buffer.shape().size() > 1 ? buffer.shape().back() : 1;
  std::string text;
  std::int64_t written = 0;
  for (const std::int64_t element : buffer.ints()) {
    if (step) {
      text += format_real(element, *step);
    } else if (buffer.element_type() != sf::ElementType::sf16) {
      text += fmt::to_string(element);
    } else {
      // "0,0" would be ambiguous.
      text +=
          element == 0 ? "0.0" : fmt::to_string(static_cast<double>(element) / (sf::max_code + 1));
    }
    text += ++written % columns == 0 ? '\n' : separator;
  }
  if (find_thousands(rows_of(text), ',')) boost::replace_all(text, ",", ", ");
  return text;
}

}  // namespace sfjit::files
