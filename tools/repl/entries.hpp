// Cuts a stream of lines into entries.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/repl/session.hpp"

namespace sfjit::repl {

inline constexpr int indent_width = 4;

/// A block ends at the next line that is not indented. Where someone is typing, an empty line
/// ends it too; in a paste, a pipe or a file it does not.
class EntrySplitter {
 public:
  EntrySplitter(std::string file, bool blank_line_ends_block)
      : blank_line_ends_block(blank_line_ends_block), file_(std::move(file)) {}

  bool blank_line_ends_block;

  /// Takes whole lines, and gives the entries that they complete.
  std::vector<Entry> feed(std::string_view lines);
  /// At the end of input, what is left is an entry, whole or not.
  std::vector<Entry> finish();
  void discard();
  bool is_inside_entry() const { return !pending_.empty(); }
  /// For the next line of a block: that of its last statement, and a level more after a colon.
  int next_indentation() const;

 private:
  void feed_line(std::string_view line, std::vector<Entry>& complete);
  void scan(std::string_view line);
  bool is_open() const { return brackets_ > 0 || !quotes_.empty() || continued_; }

  std::string file_, pending_;
  int line_number_ = 0, first_line_ = 1;
  int brackets_ = 0;
  int indentation_ = 0;
  char last_mark_ = 0;  // outside strings and comments
  std::string quotes_;  // of a string that is still open
  bool continued_ = false, in_block_ = false, after_decorator_ = false;
};

}  // namespace sfjit::repl
