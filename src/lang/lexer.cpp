#include "lang/lexer.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <charconv>

#include "files/text.hpp"
#include "support/limits.hpp"

namespace sfjit::lang {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

constexpr auto keywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});

// Longest first.
constexpr auto marks = std::to_array<std::string_view>(
    {"**=", "//=", "<<=", ">>=", "...", "**", "//", "<<", ">>", "<=", ">=", "==",
     "!=",  "+=",  "-=",  "*=",  "/=",  "%=", "&=", "|=", "^=", "->", ":=", "+",
     "-",   "*",   "/",   "%",   "&",   "|",  "^",  "~",  "<",  ">",  "=",  "(",
     ")",   "[",   "]",   "{",   "}",   ",",  ":",  ".",  ";",  "@"});
constexpr std::string_view openers = "([{", closers = ")]}";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Letters of other scripts may be in names. The spaces, quotes and dashes that word processors
/// put into code may not.
bool is_name_character(char32_t c) {
  if (c < 0x80) return std::isalnum(static_cast<int>(c)) || c == '_';
  const bool punctuation = c < 0xC0 || c == 0xD7 || c == 0xF7 || (c >= 0x2000 && c < 0x3040);
  return !punctuation && c < 0xFE00;
}

class Lexer {
 public:
  explicit Lexer(const std::shared_ptr<const Source>& source)
      : source_(source), rest_(source->text), line_(source->first_line) {}

  std::vector<Token> run() {
    while (!rest_.empty()) logical_line();
    for (; indents_.size() > 1; indents_.pop_back()) add(TokenKind::dedent, "", place());
    add(TokenKind::end, "", place());
    return std::move(tokens_);
  }

 private:
  /// Measured with tabs of 8 and of 1. The two must agree on which of two lines is deeper.
  struct Indent {
    int wide = 0, narrow = 0;
  };

  Place place() const { return {source_, line_, column_}; }
  char peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    for (const char c : taken) {
      if (c == '\n') {
        ++line_;
        column_ = 1;
      } else if (starts_character(c)) {
        ++column_;
      }
    }
    return taken;
  }

  void add(TokenKind kind, std::string_view text, const Place& at) {
    tokens_.push_back({kind, std::string(text), at.line, at.column});
  }

  void logical_line() {
    Indent indent;
    for (; peek() == ' ' || peek() == '\t' || peek() == '\f'; take(1)) {
      if (peek() == '\f') continue;
      indent.wide = peek() == '\t' ? (indent.wide / 8 + 1) * 8 : indent.wide + 1;
      ++indent.narrow;
    }
    if (peek() == '#') take(rest_.find('\n'));
    if (rest_.empty() || peek() == '\n') {
      take(1);
      return;
    }
    change_indent(indent);
    while (!rest_.empty() && (peek() != '\n' || !brackets_.empty())) token();
    if (!brackets_.empty()) {
      const Token& open = brackets_.back();
      fail({source_, open.line, open.column}, "'{}' is never closed", open.text);
    }
    add(TokenKind::newline, "", place());
    take(1);
  }

  void change_indent(const Indent& indent) {
    if (indent.wide > indents_.back().wide && indent.narrow > indents_.back().narrow) {
      indents_.push_back(indent);
      return add(TokenKind::indent, "", place());
    }
    for (; indent.wide < indents_.back().wide; indents_.pop_back())
      add(TokenKind::dedent, "", place());
    if (indent.wide == indents_.back().wide && indent.narrow == indents_.back().narrow) return;
    const bool tabs =
        std::ranges::any_of(indents_, [](const Indent& i) { return i.wide != i.narrow; });
    if (tabs || indent.wide != indent.narrow) {
      fail(place(), "the indentation mixes tabs and spaces, so its depth is ambiguous");
    }
    fail(place(), "the indentation matches no enclosing block");
  }

  void token() {
    const char c = peek();
    if (c == ' ' || c == '\t' || c == '\f' || c == '\n') {
      take(1);
    } else if (c == '#') {
      take(rest_.find('\n'));
    } else if (c == '\\') {
      continuation();
    } else if (is_digit(c) || (c == '.' && is_digit(peek(1)))) {
      number();
    } else if (c == '"' || c == '\'') {
      string(place(), false);
    } else if (name_length() > 0) {
      name();
    } else {
      mark();
    }
  }

  void continuation() {
    const Place start = place();
    take(rest_.find_first_not_of(" \t", 1));
    if (!rest_.empty() && peek() != '\n') fail(start, "a backslash must end its line");
    take(1);
    if (rest_.empty()) fail(start, "the line is continued, but nothing follows");
  }

  std::size_t name_length() const {
    const char* at = rest_.begin();
    for (const char* next = at;
         next != rest_.end() && is_name_character(Utf8::decode(next, rest_.end()));) {
      at = next;
    }
    return at - rest_.begin();
  }

  void name() {
    const Place start = place();
    const std::string_view text = take(name_length());
    if ((peek() == '"' || peek() == '\'') &&
        text.find_first_not_of("rRuUbBfF") == std::string_view::npos) {
      if (text.find_first_of("fF") != std::string_view::npos) {
        fail(start, "f-strings are not part of the kernel language");
      }
      if (text.find_first_of("bB") != std::string_view::npos) {
        fail(start, "bytes literals are not part of the kernel language");
      }
      return string(start, text == "r" || text == "R");
    }
    add(std::ranges::count(keywords, text) > 0 ? TokenKind::keyword : TokenKind::name, text, start);
  }

  /// Takes all that could belong to a number; the parser judges it.
  void number() {
    const bool hexadecimal = peek(1) == 'x' || peek(1) == 'X';
    std::size_t length = 1;
    for (;; ++length) {
      const char c = peek(length), before = peek(length - 1);
      const bool exponent_sign =
          (c == '+' || c == '-') && (before == 'e' || before == 'E') && !hexadecimal;
      if (!std::isalnum(static_cast<unsigned char>(c)) && c != '_' && c != '.' && !exponent_sign)
        break;
    }
    const Place start = place();
    add(TokenKind::number, take(length), start);
  }

  void string(const Place& start, bool raw) {
    const bool triple = peek(1) == peek() && peek(2) == peek();
    const std::string_view quotes = take(triple ? 3 : 1);
    std::string text;
    while (!rest_.starts_with(quotes)) {
      if (rest_.empty() && triple) fail(start, "this string is never closed");
      if (rest_.empty() || (peek() == '\n' && !triple)) fail(start, "this string is never closed");
      if (peek() == '\\' && !raw) {
        escape(text);
      } else {
        text += take(peek() == '\\' ? 2 : 1);
      }
    }
    take(quotes.size());
    add(TokenKind::string, text, start);
  }

  void escape(std::string& text) {
    constexpr std::string_view letters = "ntrabfv\\'\"", meanings = "\n\t\r\a\b\f\v\\'\"";
    const Place start = place();
    const char c = peek(1);
    if (c >= '0' && c <= '7') {
      take(1);
      std::uint32_t code = 0;
      for (int count = 0; count < 3 && peek() >= '0' && peek() <= '7'; ++count)
        code = 8 * code + (take(1)[0] - '0');
      Utf8::encode(code, std::back_inserter(text));
      return;
    }
    take(2);
    if (const std::size_t at = letters.find(c); at != std::string_view::npos) {
      text += meanings[at];
    } else if (c == 'x' || c == 'u' || c == 'U') {
      const std::size_t count = c == 'x' ? 2 : c == 'u' ? 4 : 8;
      const std::string_view digits = take(count);
      std::uint32_t code = 0;
      if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.begin() + count) {
        fail(start, "'\\{}' needs {} hexadecimal digits", c, count);
      }
      if (code > 0x10FFFF) fail(start, "'\\U{}' is no character", digits);
      Utf8::encode(code, std::back_inserter(text));
    } else if (c != '\n') {
      text += {'\\', c};
    }
  }

  void mark() {
    const Place start = place();
    const auto* const found =
        std::ranges::find_if(marks, [&](auto mark) { return rest_.starts_with(mark); });
    if (found == marks.end()) {
      const char* at = rest_.begin();
      const std::uint32_t code = Utf8::decode(at, rest_.end());
      if (!boost::locale::utf::is_valid_codepoint(code))
        fail(start, "this is not UTF-8; save the file as UTF-8");
      fail(start, "the character '{}' (U+{:04X}) has no meaning here",
           rest_.substr(0, at - rest_.begin()), code);
    }
    add(TokenKind::mark, take(found->size()), start);
    const char c = found->front();
    if (openers.find(c) != std::string_view::npos) {
      brackets_.push_back(tokens_.back());
      if (brackets_.size() > limits::nesting) {
        fail(start, "brackets nest deeper than the limit of {}", limits::nesting);
      }
    } else if (const std::size_t kind = closers.find(c); kind != std::string_view::npos) {
      if (brackets_.empty()) fail(start, "'{}' closes nothing", c);
      if (const Token& open = brackets_.back(); open.text[0] != openers[kind]) {
        fail(start, "'{}' does not match the '{}' on line {}", c, open.text, open.line);
      }
      brackets_.pop_back();
    }
  }

  std::shared_ptr<const Source> source_;
  std::string_view rest_;
  int line_, column_ = 1;
  std::vector<Indent> indents_{Indent{}};
  std::vector<Token> brackets_, tokens_;
};

}  // namespace

std::vector<Token> tokenize(const std::shared_ptr<const Source>& source) {
  return Lexer(source).run();
}

}  // namespace sfjit::lang
