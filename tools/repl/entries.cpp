#include "tools/repl/entries.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "files/text.hpp"

namespace sfjit::repl {
namespace {

bool starts_with_word(std::string_view line, std::initializer_list<std::string_view> words) {
  const auto is_name = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
  const std::string_view first(line.begin(), std::ranges::find_if_not(line, is_name));
  return std::ranges::count(words, first) > 0;
}

}  // namespace

std::vector<Entry> EntrySplitter::feed(std::string_view lines) {
  std::vector<Entry> complete;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
    feed_line(line, complete);
  }
  return complete;
}

void EntrySplitter::feed_line(std::string_view line, std::vector<Entry>& complete) {
  const auto flush = [&] { std::ranges::move(finish(), std::back_inserter(complete)); };
  ++line_number_;
  const std::string_view content = trim(line);
  const bool is_filler = content.empty() || content.starts_with('#');
  // No line of code starts with a colon, so a command also ends an entry whose bracket was left
  // open.
  const bool is_command = quotes_.empty() && content.size() > 1 && content[0] == ':' &&
                          std::isalpha(static_cast<unsigned char>(content[1])) &&
                          (line[0] == ':' || !is_inside_entry());
  if (is_command) flush();
  if (in_block_ && !is_open()) {
    const bool goes_on = is_filler || line[0] == ' ' || line[0] == '\t' || after_decorator_ ||
                         starts_with_word(line, {"else", "elif"});
    if (!goes_on || (content.empty() && blank_line_ends_block)) flush();
  }
  if (!is_inside_entry()) {
    if (is_filler) return;
    first_line_ = line_number_;
    in_block_ = content.starts_with('@') ||
                starts_with_word(content, {"def", "if", "for", "while", "with", "class", "try"});
  }
  if (!is_open() && !is_filler) {
    after_decorator_ = line[0] == '@';
    indentation_ = static_cast<int>(line.find_first_not_of(' '));
  }
  pending_.append(line).push_back('\n');
  if (!is_command || content.find_first_of("([") != std::string_view::npos) scan(line);
  if (!in_block_ && !is_open()) flush();
}

/// Follows brackets, strings and backslashes, which is all that decides where a line goes on.
void EntrySplitter::scan(std::string_view line) {
  continued_ = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (quotes_.empty() && c != '#' && c != ' ' && c != '\t') last_mark_ = c;
    if (c == '\\') {
      continued_ = trim(line.substr(++at)).empty();
    } else if (!quotes_.empty()) {
      if (!line.substr(at).starts_with(quotes_)) continue;
      at += std::exchange(quotes_, {}).size() - 1;
    } else if (c == '"' || c == '\'') {
      quotes_.assign(line.substr(at).starts_with(std::string(3, c)) ? 3 : 1, c);
      at += quotes_.size() - 1;
    } else if (c == '#') {
      break;
    } else if (c == '(' || c == '[' || c == '{') {
      ++brackets_;
    } else if (c == ')' || c == ']' || c == '}') {
      brackets_ = std::max(brackets_ - 1, 0);
    }
  }
  if (quotes_.size() == 1 && !continued_) {
    // The string is never closed, so the entry is wrong whatever follows.
    quotes_.clear();
    brackets_ = 0;
  }
}

int EntrySplitter::next_indentation() const {
  if (!in_block_ || is_open()) return 0;
  return indentation_ + (last_mark_ == ':' ? indent_width : 0);
}

std::vector<Entry> EntrySplitter::finish() {
  std::vector<Entry> last;
  if (is_inside_entry()) last.push_back({pending_, file_, first_line_});
  discard();
  return last;
}

void EntrySplitter::discard() {
  pending_.clear();
  quotes_.clear();
  brackets_ = 0;
  continued_ = in_block_ = after_decorator_ = false;
}

}  // namespace sfjit::repl
