#include "tools/bench/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "jit/jit.hpp"

namespace sfjit::bench {
namespace {

/// To about three digits, which is all that the machine's noise leaves.
std::string rounded(const std::optional<double>& figure) {
  if (!figure) return "";
  return fmt::format("{:.{}f}", *figure,
                     *figure >= 100 || *figure == 0 ? 0
                     : *figure >= 10                ? 1
                                                    : 2);
}

}  // namespace

std::string to_text(const Table& table) {
  std::size_t name_width = 0;
  for (const Row& row : table.rows) name_width = std::max(name_width, row.name.size());
  const auto width = [&](std::size_t column) {
    return std::max<std::size_t>(table.columns[column].size(), 7);
  };
  const auto line = [&](const std::string& name, auto cell) {
    std::string text = fmt::format("| {:<{}} |", name, name_width);
    for (std::size_t column = 0; column < table.columns.size(); ++column)
      text += fmt::format(" {:>{}} |", cell(column), width(column));
    return text + "\n";
  };
  std::string text =
      table.title + "\n\n" + line("", [&](std::size_t column) { return table.columns[column]; }) +
      line(std::string(name_width, '-'),
           [&](std::size_t column) { return std::string(width(column) - 1, '-') + ":"; });
  for (const Row& row : table.rows)
    text += line(row.name, [&](std::size_t column) { return rounded(row.figures[column]); });
  return text;
}

std::string to_json(const std::vector<Table>& tables) {
  using Json = nlohmann::ordered_json;
  Json json{{"cpu", jit::target().cpu}};
  for (const Table& table : tables) {
    for (const Row& row : table.rows) {
      for (std::size_t column = 0; column < table.columns.size(); ++column) {
        const std::optional<double>& figure = row.figures[column];
        json[table.key][row.name][table.columns[column]] = figure ? Json(*figure) : Json();
      }
    }
  }
  return json.dump(2) + "\n";
}

std::string to_chart(const Table& throughput) {
  struct Series {
    const char *column, *label, *colour;
  };
  constexpr std::array<Series, 2> series{{{"x_plain", "against the plain C++ loop", "#1f77b4"},
                                          {"x_avx2", "against AVX2 intrinsics", "#ff7f0e"}}};
  constexpr double left = 150, top = 60, span = 520, pitch = 34, bar = 13;
  const auto figure = [&](const Row& row, const Series& each) {
    return row
        .figures[std::ranges::find(throughput.columns, each.column) - throughput.columns.begin()];
  };
  double longest = 1;
  for (const Row& row : throughput.rows)
    longest =
        std::max({longest, figure(row, series[0]).value_or(0), figure(row, series[1]).value_or(0)});

  std::string body =
      "<text x='20' y='24' font-size='15'>Speed of sfjit on one thread (higher is faster; the line "
      "marks a tie)</text>\n";
  for (std::size_t at = 0; at < series.size(); ++at) {
    body += fmt::format("<text x='{}' y='46' fill='{}'>&#9632; {}</text>\n",
                        left + 220 * static_cast<double>(at), series[at].colour, series[at].label);
  }
  double y = top;
  for (const Row& row : throughput.rows) {
    body += fmt::format("<text x='{}' y='{}' text-anchor='end'>{}</text>\n", left - 8, y + bar - 2,
                        row.name);
    for (std::size_t at = 0; at < series.size(); ++at) {
      const auto ratio = figure(row, series[at]);
      if (!ratio) continue;
      const double length = std::round(span * *ratio / longest),
                   level = y + bar * static_cast<double>(at);
      body += fmt::format(
          "<rect x='{}' y='{}' width='{}' height='{}' fill='{}'/><text x='{}' y='{}' "
          "font-size='11'>{:.1f}x</text>\n",
          left, level, length, bar - 1, series[at].colour, left + length + 4, level + bar - 3,
          *ratio);
    }
    y += pitch;
  }
  body += fmt::format(
      "<line x1='{0:.0f}' x2='{0:.0f}' y1='{1}' y2='{2}' stroke='black' stroke-dasharray='3'/>\n",
      left + span / longest, top - 4, y - 4);
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='{0}' font-family='sans-serif' "
      "font-size='13'>\n"
      "<rect width='720' height='{0}' fill='white'/>\n{1}</svg>\n",
      y + 6, body);
}

}  // namespace sfjit::bench
