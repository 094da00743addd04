#include "tools/repl/line_editor.hpp"

#include <histedit.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdlib>
#include <filesystem>

#include "text/text.hpp"
#include "tools/repl/console.hpp"

namespace sfjit::repl {
namespace {

constexpr int history_lines = 2000;

std::string history_path() {
  if (const char* file = std::getenv("SFJIT_HISTORY")) return file;
  const char *state = std::getenv("XDG_STATE_HOME"), *home = std::getenv("HOME");
  const bool has_state = state && *state == '/';
  if (!has_state && !(home && *home)) return {};
  const std::string folder =
      has_state ? fmt::format("{}/sfjit", state) : fmt::format("{}/.local/state/sfjit", home);
  std::error_code history_is_optional;
  std::filesystem::create_directories(folder, history_is_optional);
  return folder + "/history";
}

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

LineEditor::LineEditor(Completer completer)
    : completer_(std::move(completer)), history_(history_init()), history_file_(history_path()) {
  // Without a UTF-8 locale, libedit drops all but ASCII.
  if (!std::setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");
  HistEvent event;
  history(history_, &event, H_SETSIZE, history_lines);
  history(history_, &event, H_SETUNIQUE, 1);
  history(history_, &event, H_LOAD, history_file_.c_str());

  editor_ = el_init("sfjit-repl", stdin, stdout, stderr);
  el_set(editor_, EL_CLIENTDATA, this);
  el_set(editor_, EL_EDITOR, "emacs");
  el_set(editor_, EL_SIGNAL, 1);
  el_set(editor_, EL_HIST, &history, history_);
  el_set(editor_, EL_PROMPT, +[](EditLine* editor) { return of(editor).prompt_; });
  el_set(
      editor_, EL_ADDFN, "sfjit-complete", "Complete a name, or indent",
      +[](EditLine* editor, int) { return of(editor).on_tab(); });
  el_set(editor_, EL_BIND, "^I", "sfjit-complete", nullptr);
  el_set(editor_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor_, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor_, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_source(editor_, nullptr);
}

LineEditor::~LineEditor() {
  el_end(editor_);
  history_end(history_);
}

LineEditor& LineEditor::of(EditLine* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

unsigned char LineEditor::on_tab() {
  const LineInfo* info = el_line(editor_);
  const std::string_view before(info->buffer, info->cursor);
  const auto insert = [&](const std::string& text) {
    el_insertstr(editor_, text.c_str());
    return static_cast<unsigned char>(CC_REFRESH);
  };
  if (trim(before).empty()) return insert("    ");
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

LineEditor::Status LineEditor::read(const char* prompt, std::string& line) {
  prompt_ = prompt;
  int count = 0;
  errno = 0;
  const char* text = el_gets(editor_, &count);
  if (!text || count <= 0) return errno == EINTR ? Status::interrupted : Status::end;
  line = text;
  if (!trim(line).empty()) {
    HistEvent event;
    history(history_, &event, H_ENTER, line.substr(0, line.find('\n')).c_str());
    // At once, so that no way of ending loses it.
    history(history_, &event, H_SAVE, history_file_.c_str());
  }
  return Status::line;
}

bool LineEditor::is_pasting() {
  // The terminal is in line mode here, so this sees whole lines, and what was typed ahead.
  constexpr int gap_in_a_paste = 15;
  return has_input(gap_in_a_paste);
}

}  // namespace sfjit::repl
