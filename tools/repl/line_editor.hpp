// Reads lines from a terminal through libedit, with saved history and completion.
#pragma once

#include <functional>
#include <string>

#include "tools/repl/completion.hpp"
#include "tools/repl/saved_history.hpp"

struct editline;

namespace sfjit::repl {

class LineEditor {
 public:
  using Completer = std::function<Completions(std::string_view line)>;

  explicit LineEditor(Completer completer);
  ~LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  enum class Status { line, interrupted, end };

  /// Reads a line, with its "\n". It starts with that many spaces.
  Status read(const char* prompt, int indentation, std::string& line);
  /// Whether more input arrived with the last line, as it does in a paste.
  static bool is_pasting();

 private:
  static LineEditor& of(editline* editor);
  std::string_view before_cursor() const;
  // These give libedit what to redraw.
  unsigned char insert(const std::string& text);
  unsigned char indent_by(const std::string& spaces);
  unsigned char on_space();
  unsigned char on_backspace();
  unsigned char on_tab();

  Completer completer_;
  editline* editor_;
  SavedHistory history_;
  const char* prompt_ = "";
  int to_offer_ = 0, offered_ = 0;  // spaces of indentation that the user has not typed
};

}  // namespace sfjit::repl
