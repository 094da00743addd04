#include "files/table_rows.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "files/text.hpp"

namespace sfjit::files {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::string_view separators = ",;\t";

bool is_ascii_lower(char c) { return c >= 'a' && c <= 'z'; }

/// The position of the first of `marks` that is not in quotes, or the end.
std::size_t find_unquoted(std::string_view text, std::string_view marks) {
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (!quoted && marks.find(text[at]) != none) return at;
  }
  return text.size();
}

std::string_view unquoted(std::string_view cell) {
  cell = trim(cell);
  const bool has_quotes =
      cell.size() >= 2 && (cell[0] == '"' || cell[0] == '\'') && cell.back() == cell[0];
  return has_quotes ? trim(cell.substr(1, cell.size() - 2)) : cell;
}

/// Where the cell that is quoted from `open` on has its last quote. A stray quote has none.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  if (open > 0 && separators.find(text[open - 1]) == none) return none;
  std::size_t close = text.find('"', open + 1);
  while (close != none && text.substr(close).starts_with("\"\"")) close = text.find('"', close + 2);
  const bool ends_cell = close != none && (close + 1 == text.size() || text[close + 1] == '\n' ||
                                           separators.find(text[close + 1]) != none);
  return ends_cell ? close : none;
}

std::string_view first_row(std::string_view text) {
  std::size_t at = text.find_first_of("\"#\n");
  for (; at != none && text[at] == '"'; at = text.find_first_of("\"#\n", at + 1)) {
    if (const std::size_t close = closing_quote(text, at); close != none) at = close;
  }
  return text.substr(0, text.find('\n', at));
}

/// For text that starts with '#'. Before a value, any word in capitals is taken for a cell.
bool is_comment(std::string_view text) {
  if (starts_with_spreadsheet_error(text)) return false;
  const std::size_t end = std::min(text.find_first_of(" ,;\t"), text.size());
  const std::string_view word = text.substr(1, end - 1), rest = text.substr(end);
  const bool is_before_value = !rest.starts_with(' ') && rest.find_first_of("0123456789") != none &&
                               rest.find_first_not_of(" \t\",;+-.0123456789eE") == none;
  return !is_before_value || word.empty() || word.find_first_of("0123456789") != none ||
         std::ranges::any_of(word, is_ascii_lower);
}

}  // namespace

bool starts_with_spreadsheet_error(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const std::string_view word = text.substr(1, text.find_first_of(" ,;\t") - 1);
  if (word.size() < 2 || std::ranges::any_of(word, is_ascii_lower)) return false;
  // #N/A is the one that has no '!' or '?', and these are its names that have no '/' either.
  constexpr std::array not_available{"NA", "NV", "NB", "ND", "YOK", "HIÁNYZIK", "NENÍ_K_DISPOZICI"};
  const bool is_named = std::isupper(static_cast<unsigned char>(word[0])) || (word[0] & 0x80) != 0;
  return (is_named && word.find_first_of("!?/") != none) ||
         std::ranges::count(not_available, word) > 0;
}

std::vector<Row> rows_of(std::string_view text) {
  std::vector<Row> rows;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view row = first_row(text);
    text.remove_prefix(std::min(text.size(), row.size() + 1));
    const std::string_view rest = row.substr(find_unquoted(row, "#"));
    const bool has_comment = !rest.empty() && is_comment(rest);
    if (has_comment) row.remove_suffix(rest.size());
    if (!has_comment || !trim(row).empty()) rows.push_back({number, row});
  }
  return rows;
}

char separator_of(std::span<const Row> rows) {
  std::vector<std::string_view> sample;
  std::string_view last;
  for (const Row& row : rows) {
    if (row.text.find_first_not_of(" \t\",;") == none) continue;
    last = trim(row.text);
    if (last.find_first_not_of(" \t\"',;+-.0123456789eEnaNAifIF") == none) sample.push_back(last);
  }
  if (sample.empty()) sample = {last};
  const auto has = [&](char mark) {
    return std::ranges::any_of(sample, [&](std::string_view text) {
      return find_unquoted(text, {&mark, 1}) < text.size();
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

}  // namespace sfjit::files
