// Finds the rows of a table that hold its values, below its titles and headings.
#pragma once

#include <optional>
#include <string>

#include "files/elements.hpp"
#include "files/table_rows.hpp"
#include "sfjit/number.hpp"

namespace sfjit::files {

struct Body {
  std::optional<Row> header;
  std::vector<Row> rows;
  std::optional<std::size_t> column{};  // if only one is wanted
  std::string advice{};                 // to end a refusal with
};

/// Only what is plainly a title or a heading is left out.
Body body_of(std::span<const Row> all, char separator, Reading reading, const std::string& name);
/// All that stands above the heading is left out.
Body body_under(const std::string& heading, std::span<const Row> all, char separator,
                const std::string& name);

}  // namespace sfjit::files
