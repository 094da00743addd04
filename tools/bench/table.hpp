#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sfjit::bench {

struct Row {
  std::string name;
  std::vector<std::optional<double>> figures;
};

struct Table {
  std::string key, title;
  std::vector<std::string> columns;  // which are JSON fields too
  std::vector<Row> rows{};
};

/// Markdown, which also reads well in a terminal.
std::string to_text(const Table& table);
std::string to_json(const std::vector<Table>& tables);
/// Bars for the columns `x_plain` and `x_avx2`.
std::string to_chart(const Table& throughput);

}  // namespace sfjit::bench
