#include "tools/repl/loops.hpp"

#include <csignal>
#include <iostream>

#include "files/text.hpp"
#include "files/whole_files.hpp"
#include "tools/repl/console.hpp"
#include "tools/repl/entries.hpp"
#include "tools/repl/line_editor.hpp"

namespace sfjit::repl {
namespace {

sf::Cancellation interruption;

Session start_session() {
  sf::set_warning_handler(
      [](const std::string& message) { complain("warning", message, Colour::yellow); });
  return Session(interruption);
}

/// Returns whether they all succeeded.
bool run_all(Session& session, const std::vector<Entry>& entries) {
  bool succeeded = true;
  for (const Entry& entry : entries) {
    if (!session.has_quit) succeeded = session.run(entry) && succeeded;
  }
  return succeeded;
}

}  // namespace

int run_terminal() {
  // Without SA_RESTART, so that it also ends a wait for a key.
  struct sigaction on_interrupt{};
  on_interrupt.sa_handler = [](int) { interruption.request(); };
  sigaction(SIGINT, &on_interrupt, nullptr);

  Session session = start_session();
  LineEditor editor([&](std::string_view line) { return complete(session, line); });
  EntrySplitter splitter("<input>", /*blank_line_ends_block=*/true);
  say("sfjit " SFJIT_VERSION ". Type :help for help, and Ctrl-D to leave.\n");
  for (std::string line; !session.has_quit;) {
    int indentation = splitter.next_indentation();
    if (indentation > 0 && LineEditor::is_pasting()) indentation = 0;
    const LineEditor::Status status =
        editor.read(splitter.is_inside_entry() ? "... " : ">>> ", indentation, line);
    if (status == LineEditor::Status::line) {
      splitter.blank_line_ends_block = trim(line).empty() && !LineEditor::is_pasting();
      run_all(session, splitter.feed(line));
      continue;
    }
    say(status == LineEditor::Status::interrupted ? "^C\n" : "\n");
    if (status == LineEditor::Status::interrupted) {
      splitter.discard();
    } else if (splitter.is_inside_entry()) {
      run_all(session, splitter.finish());
    } else {
      break;
    }
  }
  return 0;
}

int run_pipe() {
  Session session = start_session();
  EntrySplitter splitter("<stdin>", /*blank_line_ends_block=*/false);
  bool succeeded = true;
  for (std::string line; !session.has_quit && std::getline(std::cin, line);) {
    succeeded = run_all(session, splitter.feed(plain_text(line + "\n"))) && succeeded;
  }
  return run_all(session, splitter.finish()) && succeeded ? 0 : 1;
}

int run_file(const std::string& path) {
  Session session = start_session();
  return session.run_script(files::read_input(path, limits::source_bytes), path) ? 0 : 1;
}

}  // namespace sfjit::repl
