#include "support/place.hpp"

#include <algorithm>

#include "files/text.hpp"

namespace sfjit {
namespace {

constexpr int excerpt_width = 160;

/// The line cut down to the characters around `column`, and a caret under that column.
std::string excerpt(std::string_view line, int column) {
  const int first = std::max(1, column - excerpt_width / 2);
  std::string shown = first > 1 ? "..." : "";
  std::string indent(shown.size(), ' ');
  int at = 0;
  for (const char c : line) {
    const bool starts = starts_character(c);
    if (starts) ++at;
    if (at < first) continue;
    if (at >= first + excerpt_width) {
      shown += "...";
      break;
    }
    shown += c;
    if (starts && at < column) indent += c == '\t' ? '\t' : ' ';
  }
  return fmt::format("\n    {}\n    {}^", shown, indent);
}

}  // namespace

std::string_view Source::lines(int first, int last) const {
  const std::int64_t count = std::ssize(line_starts), from = std::int64_t{first} - first_line,
                     after = std::int64_t{last} - first_line + 1;
  if (from < 0 || from >= count || last < first) return {};
  const std::size_t start = line_starts[from];
  const std::size_t end = after < count ? line_starts[after] - 1 : text.size();
  return std::string_view(text).substr(start, end - start);
}

std::shared_ptr<const Source> make_source(std::string name, std::string_view text,
                                          std::size_t max_bytes, int first_line) {
  auto source = std::make_shared<Source>(Source{std::move(name), {}, first_line});
  const Place start{source, first_line, 1};
  if (text.size() > max_bytes) fail(start, "the text is over the limit of {} MiB", max_bytes >> 20);
  source->text = plain_text(text);
  if (const std::size_t nul = source->text.find('\0'); nul != std::string::npos) {
    source->text.clear();
    fail(start, "this is no text: byte {} is NUL; save it as UTF-8", nul);
  }
  for (std::size_t start = 0; start <= source->text.size();) {
    source->line_starts.push_back(start);
    start = std::min(source->text.find('\n', start), source->text.size()) + 1;
  }
  return source;
}

sf::SourceLocation Place::location() const { return {source ? source->name : "", line, column}; }

std::string Place::describe(std::string_view cause) const {
  if (!source) return std::string(cause);
  std::string message =
      fmt::format("{}:{}:{}: {}{}", source->name, line, column, label ? *label + ": " : "", cause);
  if (const std::string_view text = source->line(line); !text.empty()) {
    message += excerpt(text, column);
  }
  return message;
}

}  // namespace sfjit
