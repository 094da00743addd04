// The commands that read and write source files.
#include <unistd.h>

#include <cstdlib>

#include "files/errors.hpp"
#include "files/whole_files.hpp"
#include "tools/repl/commands.hpp"
#include "tools/repl/console.hpp"

namespace sfjit::repl {
namespace {

std::string path_in(const std::string& operand) {
  const bool quoted = operand.size() > 2 && (operand[0] == '"' || operand[0] == '\'') &&
                      operand.back() == operand[0];
  const std::string path = quoted ? operand.substr(1, operand.size() - 2) : operand;
  const char* home = std::getenv("HOME");
  return home && path.starts_with("~/") ? home + path.substr(1) : path;
}

std::string editor() {
  for (const char* variable : {"VISUAL", "EDITOR"}) {
    if (const char* command = std::getenv(variable); command && *command) return command;
  }
  return "vi";
}

std::string new_temporary_file() {
  constexpr std::string_view suffix = ".sfk";
  std::string path =
      (std::filesystem::temp_directory_path() / "sfjit-XXXXXX").string().append(suffix);
  const int file = mkstemps(path.data(), suffix.size());
  if (file < 0) files::reject("cannot make the file {}", path);
  close(file);
  return path;
}

}  // namespace

std::string source_of(const lang::Function& function) {
  const lang::ast::Function& syntax = *function.closure.syntax;
  return std::string(syntax.place.source->lines(syntax.first_line, syntax.last_line)) + "\n";
}

bool load(Session& session, const std::string& file) {
  return session.run_script(files::read_input(path_in(file), limits::source_bytes), path_in(file));
}

bool save(Session& session, const std::string& file) {
  std::string script = "# Run this with sfjit-repl.\n";
  for (const std::string& entry : session.journal) {
    const bool is_block = entry.find('\n') != std::string::npos;
    if (is_block && !script.ends_with("\n\n")) script += '\n';
    script += entry + (is_block ? "\n\n" : "\n");
  }
  files::replace_file(path_in(file), script);
  say(fmt::format("wrote {}\n", path_in(file)));
  return true;
}

bool edit(Session& session, const std::string& name) {
  lang::Context context = session.new_context();
  const lang::Value value = session.evaluate(context, name);
  const auto* function = value.object<lang::Function>();
  if (!function) files::reject("'{}' is no kernel or function", name);
  const std::string path = new_temporary_file();
  files::replace_file(path, source_of(*function));

  // Through the shell, since the variable may hold options too. The path goes as a variable, so
  // it needs no quoting.
  setenv("SFJIT_EDITED", path.c_str(), 1);
  // NOLINTNEXTLINE(bugprone-command-processor): running the user's editor is the purpose.
  if (std::system((editor() + " \"$SFJIT_EDITED\"").c_str()) != 0) {
    std::filesystem::remove(path);
    files::reject("the editor '{}' failed, so nothing has changed", editor());
  }
  if (!session.run_script(files::read_input(path, limits::source_bytes), path)) {
    files::reject("the old definition stays; your edit is kept in {}", path);
  }
  std::filesystem::remove(path);
  return true;
}

}  // namespace sfjit::repl
