#include "support/place.hpp"

#include <algorithm>

#include "support/text.hpp"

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

std::string_view Source::line(int number) const {
  std::string_view rest = text;
  for (int skipped = 1; skipped < number; ++skipped) {
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + 1);
  }
  return rest.substr(0, rest.find('\n'));
}

std::shared_ptr<const Source> make_source(std::string name, std::string_view text,
                                          std::size_t max_bytes) {
  auto source = std::make_shared<Source>(Source{std::move(name), {}});
  const Place start{source, 1, 1};
  if (text.size() > max_bytes) fail(start, "the text is over the limit of {} MiB", max_bytes >> 20);
  source->text = plain_text(text);
  if (const std::size_t nul = source->text.find('\0'); nul != std::string::npos) {
    source->text.clear();
    fail(start, "this is no text: byte {} is NUL; save it as UTF-8", nul);
  }
  return source;
}

sf::SourceLocation Place::location() const { return {source ? source->name : "", line, column}; }

std::string Place::describe(std::string_view cause) const {
  if (!source) return std::string(cause);
  std::string message = fmt::format("{}:{}:{}: {}", source->name, line, column, cause);
  if (const std::string_view text = source->line(line); !text.empty()) {
    message += excerpt(text, column);
  }
  return message;
}

}  // namespace sfjit
