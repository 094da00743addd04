// Reads lines from a terminal through libedit, with saved history and completion.
#pragma once

#include <functional>
#include <string>

#include "tools/repl/completion.hpp"

struct editline;
struct history;

namespace sfjit::repl {

class LineEditor {
 public:
  using Completer = std::function<Completions(std::string_view line)>;

  explicit LineEditor(Completer completer);
  ~LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  enum class Status { line, interrupted, end };

  /// Reads a line, with its "\n".
  Status read(const char* prompt, std::string& line);
  /// Whether more input arrived with the last line, as it does in a paste.
  static bool is_pasting();

 private:
  static LineEditor& of(editline* editor);
  unsigned char on_tab();

  Completer completer_;
  editline* editor_;
  struct history* history_;
  std::string history_file_;
  const char* prompt_ = "";
};

}  // namespace sfjit::repl
