#include "files/table_cells.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>

#include "files/text.hpp"

namespace sfjit::files {
namespace {

constexpr std::size_t none = std::string_view::npos;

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

/// With a letter for a digit that it looks like, as in "l2" or "O.5".
bool is_mistyped_number(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, 'l', '1');
  std::ranges::replace_if(text, [](char c) { return c == 'O' || c == 'o'; }, '0');
  return cell.find_first_of("0123456789") != none && is_number(text);
}

}  // namespace

std::string with_decimal_point(std::string_view cell) {
  std::string text(cell);
  if (text.find('.') == std::string::npos) boost::replace_first(text, ",", ".");
  return text;
}

bool is_number(std::string_view cell) { return parse_float(with_decimal_point(cell)).has_value(); }

bool is_value(std::string_view cell) {
  return is_number(cell) || stands_for_a_missing_value(cell) || is_odd_value(cell) ||
         is_full_width_number(cell) || is_mistyped_number(cell);
}

bool holds_value(std::string_view cell) {
  const std::size_t mark = cell.find_last_of("={");
  if (const std::string_view assigned = trim(cell.substr(mark + 1));
      mark != none && is_number(assigned.substr(0, assigned.find_first_of(" ;})]"))))
    return true;
  // The number that it ends in, if any.
  cell = cell.substr(0, cell.find_last_not_of(" ,;]}") + 1);
  const std::size_t start = cell.find_last_not_of("0123456789+-.,eE") + 1;
  for (std::size_t at = start; at < cell.size(); ++at) {
    const std::string_view number = cell.substr(at), words = trim(cell.substr(0, at));
    if (!is_number(number)) continue;
    if (number.find_first_of(".,") != none) return true;
    // An integer counts something, or is part of a name, a date or a time, unless a mark or a sign
    // leads up to it.
    const bool follows_digit =
        words.size() > 1 &&
        std::isdigit(static_cast<unsigned char>(words.end()[words.ends_with(':') ? -2 : -1])) != 0;
    return !follows_digit && (words.ends_with(':') || words.ends_with(" [") ||
                              (number[0] == '-' && words.size() < at));
  }
  return false;
}

}  // namespace sfjit::files
