#include "tools/repl/line_editor.hpp"

#include <histedit.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdlib>

#include "files/text.hpp"
#include "tools/repl/console.hpp"
#include "tools/repl/entries.hpp"

namespace sfjit::repl {
namespace {

bool has_input(int milliseconds) {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, milliseconds) > 0;
}

void list(const std::vector<std::string>& candidates) {
  const std::size_t width = std::ranges::max(candidates, {}, &std::string::size).size() + 2;
  const std::size_t per_row = std::max<std::size_t>(1, console_width() / width);
  std::string text;
  for (std::size_t at = 0; at < candidates.size(); ++at)
    text += fmt::format("{}{:<{}}", at % per_row == 0 ? "\n" : "", candidates[at], width);
  say(text + "\n");
}

}  // namespace

LineEditor::LineEditor(Completer completer) : completer_(std::move(completer)) {
  // Without a UTF-8 locale, libedit drops all but ASCII.
  if (!std::setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");

  editor_ = el_init("sfjit-repl", stdin, stdout, stderr);
  el_set(editor_, EL_CLIENTDATA, this);
  el_set(editor_, EL_EDITOR, "emacs");
  el_set(editor_, EL_SIGNAL, 1);
  el_set(editor_, EL_HIST, &history, history_.lines());
  el_set(editor_, EL_PROMPT, +[](EditLine* editor) { return of(editor).prompt_; });
  el_set(
      editor_, EL_ADDFN, "sfjit-complete", "Complete a name, or indent",
      +[](EditLine* editor, int) { return of(editor).on_tab(); });
  el_set(editor_, EL_BIND, "^I", "sfjit-complete", nullptr);
  el_set(
      editor_, EL_ADDFN, "sfjit-space", "Insert a space",
      +[](EditLine* editor, int) { return of(editor).on_space(); });
  el_set(editor_, EL_BIND, " ", "sfjit-space", nullptr);
  el_set(
      editor_, EL_ADDFN, "sfjit-backspace", "Delete a character, or a level of indentation",
      +[](EditLine* editor, int) { return of(editor).on_backspace(); });
  for (const char* key : {"^?", "^H"}) el_set(editor_, EL_BIND, key, "sfjit-backspace", nullptr);
  el_set(editor_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor_, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor_, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_source(editor_, nullptr);
}

LineEditor::~LineEditor() { el_end(editor_); }

LineEditor& LineEditor::of(EditLine* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

std::string_view LineEditor::before_cursor() const {
  const LineInfo* info = el_line(editor_);
  return {info->buffer, info->cursor};
}

unsigned char LineEditor::insert(const std::string& text) {
  el_insertstr(editor_, text.c_str());
  return CC_REFRESH;
}

unsigned char LineEditor::indent_by(const std::string& spaces) {
  // Whoever types the indentation, by habit or in a slow paste, gets only that.
  if (offered_ > 0 && before_cursor() == std::string(offered_, ' '))
    el_deletestr(editor_, offered_);
  offered_ = 0;
  return insert(spaces);
}

unsigned char LineEditor::on_space() {
  if (to_offer_ == 0) return indent_by(" ");
  --to_offer_;
  ++offered_;
  return insert(" ");
}

unsigned char LineEditor::on_backspace() {
  const std::string_view before = before_cursor();
  if (before.empty()) return CC_ERROR;
  const bool is_indentation = before.find_first_not_of(' ') == std::string_view::npos;
  el_deletestr(editor_,
               is_indentation ? (static_cast<int>(before.size()) - 1) % indent_width + 1 : 1);
  offered_ = 0;
  return CC_REFRESH;
}

unsigned char LineEditor::on_tab() {
  const std::string_view before = before_cursor();
  if (trim(before).empty()) return indent_by(std::string(indent_width, ' '));
  const auto [word, candidates] = completer_(before);
  if (word.empty() && has_input(0)) return insert(" ");  // a tab within pasted text
  if (candidates.empty()) return CC_REFRESH_BEEP;
  // They are sorted, so the first and the last have the least in common.
  const std::string common(candidates.front().begin(),
                           std::ranges::mismatch(candidates.front(), candidates.back()).in1);
  if (common.size() > word.size() || candidates.size() == 1)
    return insert(common.substr(word.size()));
  list(candidates);
  return CC_REDISPLAY;
}

LineEditor::Status LineEditor::read(const char* prompt, int indentation, std::string& line) {
  prompt_ = prompt;
  offered_ = 0;
  to_offer_ = indentation;
  // libedit clears the line when it starts to read, so the spaces go in as keys.
  if (indentation > 0) el_push(editor_, std::string(indentation, ' ').c_str());
  int count = 0;
  errno = 0;
  const char* text = el_gets(editor_, &count);
  if (!text || count <= 0) return errno == EINTR ? Status::interrupted : Status::end;
  line = text;
  if (!trim(line).empty()) history_.add(line.substr(0, line.find('\n')));
  return Status::line;
}

bool LineEditor::is_pasting() {
  // The terminal is in line mode here, so this sees whole lines, and what was typed ahead.
  constexpr int gap_in_a_paste = 15;
  return has_input(gap_in_a_paste);
}

}  // namespace sfjit::repl
