// Cuts the text of a table into rows and cells.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace sfjit::files {

struct Row {
  int number;             // as a spreadsheet counts, so a line end in quotes starts none
  std::string_view text;  // without its comment
};

/// All but those that hold only a comment.
std::vector<Row> rows_of(std::string_view text);

inline constexpr char single_column = '\n';

char separator_of(std::span<const Row> rows);
/// Without their quotes and padding.
std::vector<std::string_view> cells_of(std::string_view text, char separator);

/// Whether the text starts with the likes of #N/A, #DIV/0! or #WERT!, in any language.
bool starts_with_spreadsheet_error(std::string_view text);

}  // namespace sfjit::files
