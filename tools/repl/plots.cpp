#include "tools/repl/plots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "number/quantize.hpp"
#include "support/elements.hpp"
#include "tools/repl/console.hpp"

namespace sfjit::repl {
namespace {

constexpr int label_width = 8;
constexpr std::string_view saturation_mark = "!";
constexpr std::array channel_names{"left", "right"};

/// The elements that share one column of a line, or one cell of a heat map. Those of sf16 are
/// codes.
struct Cell {
  double low = HUGE_VAL, high = -HUGE_VAL, sum = 0, count = 0;

  void add(double element) {
    low = std::min(low, element);
    high = std::max(high, element);
    sum += element;
    ++count;
  }
};

std::vector<double> elements_of(const sf::Buffer& buffer) {
  const std::vector<std::int64_t> ints = buffer.ints();
  return {ints.begin(), ints.end()};
}

/// A buffer, shrunk to at most so many rows and columns. Stereo sound has a row for each channel.
struct Picture {
  Picture(const sf::Buffer& buffer, std::int64_t most_rows, std::int64_t most_columns)
      : type(buffer.element_type()),
        is_stereo(buffer.shape().size() == 2 && buffer.shape()[0] > 2 && buffer.shape()[1] == 2) {
    const sf::Buffer drawn = is_stereo ? buffer.transpose() : buffer;
    const bool is_matrix =
        drawn.shape().size() > 1 && drawn.shape().back() > 1 && drawn.shape().back() < drawn.size();
    const std::int64_t length = is_matrix ? drawn.shape().back() : drawn.size(),
                       lines = buffer.size() / length;
    rows = std::min(lines, most_rows);
    columns = std::min(length, most_columns);
    cells.resize(rows * columns);
    std::int64_t at = 0;
    for (const double code : elements_of(drawn)) {
      cells[at / length * rows / lines * columns + at % length * columns / length].add(code);
      all.add(code);
      saturated += is_saturated(code) ? 1 : 0;
      ++at;
    }
    caption = fmt::format("{} values from {} to {}, ", fmt::join(buffer.shape(), "x"),
                          label(all.low, 5), label(all.high, 5));
  }

  bool is_heat_map() const { return rows > 1 && !is_stereo; }
  std::span<const Cell> row(std::int64_t index) const {
    return std::span(cells).subspan(index * columns, columns);
  }

  bool is_saturated(double code) const {
    const Interval range = value_range(type);
    return code <= static_cast<double>(range.low) || code >= static_cast<double>(range.high);
  }
  bool is_saturated(const Cell& cell) const {
    return is_saturated(cell.low) || is_saturated(cell.high);
  }

  std::string label(double code, int places = 4) const {
    if (type == ElementType::sf16) return fmt::format("{:.{}f}", code / code_scale, places);
    return std::abs(code) < 1e6 ? fmt::format("{:.0f}", code) : fmt::format("{:.1e}", code);
  }

  /// From 0 at the lowest value to 1 at the highest.
  double height_of(double code) const {
    return all.low == all.high ? 0.5 : (code - all.low) / (all.high - all.low);
  }
  std::string summary(std::string_view mark) const {
    return caption +
           (saturated == 0 ? "none saturated" : fmt::format("{} saturated ({})", saturated, mark));
  }

  ElementType type;
  bool is_stereo;
  std::int64_t rows, columns, saturated = 0;
  std::vector<Cell> cells;
  Cell all;
  std::string caption;
};

std::string line_text(const Picture& picture, std::int64_t channel, int width) {
  const int height = picture.is_stereo ? 7 : 11;
  const std::size_t spacing = std::clamp<std::int64_t>(width / picture.columns, 1, 4);
  const auto level = [&](double code) {
    return std::lround(picture.height_of(code) * (height - 1));
  };
  std::string text;
  for (int row = height - 1; row >= 0; --row) {
    const double code =
        std::lerp(picture.all.low, picture.all.high, static_cast<double>(row) / (height - 1));
    std::string line =
        fmt::format("{:>{}} |", row % (height / 2) == 0 ? picture.label(code) : "", label_width);
    for (const Cell& cell : picture.row(channel)) {
      const bool marked = (picture.is_saturated(cell.high) && row == level(cell.high)) ||
                          (picture.is_saturated(cell.low) && row == level(cell.low));
      line += marked ? paint(saturation_mark, Colour::red)
              : row >= level(cell.low) && row <= level(cell.high) ? "*"
                                                                  : " ";
      line.append(spacing - 1, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text + fmt::format("{:>{}} +{}\n", picture.is_stereo ? channel_names[channel] : "",
                            label_width, std::string(picture.columns * spacing, '-'));
}

std::string heat_text(const Picture& picture, int width) {
  constexpr std::string_view ramp = " .:-=+*#%@";
  const std::size_t spacing = 2 * picture.columns <= width ? 2 : 1;
  std::string text;
  for (std::int64_t at = 0; at < std::ssize(picture.cells); ++at) {
    const Cell& cell = picture.cells[at];
    const std::string shade(
        spacing,
        picture.is_saturated(cell)
            ? saturation_mark[0]
            : ramp[std::lround(picture.height_of(cell.sum / cell.count) * (ramp.size() - 1))]);
    if (at % picture.columns == 0) text += '|';
    text += picture.is_saturated(cell) ? paint(shade, Colour::red) : shade;
    if ((at + 1) % picture.columns == 0) text += "|\n";
  }
  return text + fmt::format("lowest [{}] highest\n", ramp);
}

// The picture's frame within the SVG.
constexpr double left = 70, top = 40, frame_width = 710, frame_height = 330;
constexpr const char* saturation_colour = "#d62728";

double svg_y(const Picture& picture, double code) {
  return top + frame_height * (1 - picture.height_of(code));
}

std::string line_svg(const Picture& picture, std::int64_t channel) {
  const char* const colour = std::array{"#1f77b4", "#2ca02c"}[channel];

  std::string points, marks;
  for (std::int64_t at = 0; at < picture.columns; ++at) {
    const Cell& cell = picture.row(channel)[at];
    const double x =
        left + frame_width * (static_cast<double>(at) + 0.5) / static_cast<double>(picture.columns);
    for (const double code : {cell.low, cell.high}) {
      points += fmt::format("{:.1f},{:.1f} ", x, svg_y(picture, code));
      if (picture.is_saturated(code))
        marks += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5' fill='{}'/>\n", x,
                             svg_y(picture, code), saturation_colour);
    }
  }
  if (picture.is_stereo) {
    marks += fmt::format("<text x='{}' y='390' fill='{}'>{}</text>\n",
                         left + 50 * static_cast<double>(channel), colour, channel_names[channel]);
  }
  return fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='1.5'/>\n{}",
                     points, colour, marks);
}

std::string lines_svg(const Picture& picture) {
  std::string text;
  for (std::int64_t channel = 0; channel < picture.rows; ++channel)
    text += line_svg(picture, channel);
  for (const double code : {picture.all.low, picture.all.high}) {
    text += fmt::format("<text x='{}' y='{:.1f}' text-anchor='end'>{}</text>\n", left - 6,
                        svg_y(picture, code) + 4, picture.label(code));
  }
  return text;
}

std::string heat_svg(const Picture& picture) {
  const double width = frame_width / static_cast<double>(picture.columns),
               height = frame_height / static_cast<double>(picture.rows);
  std::string cells = "<g shape-rendering='crispEdges'>\n";
  for (std::int64_t at = 0; at < std::ssize(picture.cells); ++at) {
    const Cell& cell = picture.cells[at];
    const auto [row, column] = std::div(at, picture.columns);
    const long grey = std::lround(245 * (1 - picture.height_of(cell.sum / cell.count)));
    cells += fmt::format("<rect x='{:.2f}' y='{:.2f}' width='{:.2f}' height='{:.2f}' fill='{}'/>\n",
                         left + width * static_cast<double>(column),
                         top + height * static_cast<double>(row), width, height,
                         picture.is_saturated(cell) ? saturation_colour
                                                    : fmt::format("#{0:02x}{0:02x}{0:02x}", grey));
  }
  return cells + "</g>\n";
}

}  // namespace

std::string plot_text(const sf::Buffer& buffer, int width) {
  constexpr int most_rows = 32;
  const int room = width - label_width - 3;
  const Picture picture(buffer, most_rows, room);
  std::string text = picture.is_heat_map() ? heat_text(picture, room) : line_text(picture, 0, room);
  if (picture.is_stereo) text += line_text(picture, 1, room);
  return text + picture.summary(saturation_mark) + "\n";
}

std::string plot_svg(const sf::Buffer& buffer) {
  constexpr int most_cells = 128;
  Picture picture(buffer, most_cells, static_cast<std::int64_t>(frame_width));
  if (picture.is_heat_map()) picture = Picture(buffer, most_cells, most_cells);
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='800' height='400' font-family='sans-serif' "
      "font-size='13'>\n"
      "<rect width='800' height='400' fill='white'/>\n<text x='{0}' y='24'>{4}</text>\n"
      "<rect x='{0}' y='{1}' width='{2}' height='{3}' fill='none' stroke='#ccc'/>\n{5}</svg>\n",
      left, top, frame_width, frame_height, picture.summary("red"),
      picture.is_heat_map() ? heat_svg(picture) : lines_svg(picture));
}

std::string histogram_text(const sf::Buffer& buffer, int width) {
  const Picture picture(buffer, 1, 1);
  const double span = picture.all.high - picture.all.low + 1;
  const int bins = static_cast<int>(std::min(span, 12.0));
  std::vector<std::int64_t> counts(bins), saturated(bins);
  for (const double code : elements_of(buffer)) {
    const int bin = std::min(static_cast<int>((code - picture.all.low) * bins / span), bins - 1);
    ++counts[bin];
    saturated[bin] += picture.is_saturated(code) ? 1 : 0;
  }
  const std::int64_t room = width - 3 * label_width - 12, tallest = std::ranges::max(counts);
  const auto length = [&](std::int64_t count) {
    return static_cast<std::size_t>((count * room + tallest - 1) / tallest);
  };
  const auto edge = [&](int bin) { return picture.label(picture.all.low + bin * span / bins); };
  std::string text;
  for (int bin = 0; bin < bins; ++bin) {
    const std::string marks(length(saturated[bin]), saturation_mark[0]);
    text += fmt::format("{:>8} to {:>7} |{}{} {}\n", edge(bin), edge(bin + 1),
                        std::string(length(counts[bin]) - marks.size(), '#'),
                        marks.empty() ? "" : paint(marks, Colour::red), counts[bin]);
  }
  return text + picture.summary(saturation_mark) + "\n";
}

}  // namespace sfjit::repl
