#include "tools/repl/saved_history.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <histedit.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

namespace sfjit::repl {
namespace {

namespace fs = std::filesystem;

constexpr int most_lines = 2000;

std::string history_path() {
  if (const char* file = std::getenv("SFJIT_HISTORY")) return file;
  const char *state = std::getenv("XDG_STATE_HOME"), *home = std::getenv("HOME");
  const bool has_state = state && *state == '/';
  if (!has_state && !(home && *home)) return {};
  const std::string folder =
      has_state ? fmt::format("{}/sfjit", state) : fmt::format("{}/.local/state/sfjit", home);
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  return folder + "/history";
}

std::shared_ptr<History> new_history() {
  const std::shared_ptr<History> lines(history_init(), history_end);
  HistEvent event;
  history(lines.get(), &event, H_SETSIZE, most_lines);
  history(lines.get(), &event, H_SETUNIQUE, 1);
  return lines;
}

/// Only for a regular file: libedit changes the mode of what it saves to, even of /dev/null.
template <class Use>
void with_lock(const std::string& path, Use use) {
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) return;
  const int file = open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return;
  flock(file, LOCK_EX);
  use();
  close(file);
}

}  // namespace

SavedHistory::SavedHistory() : path_(history_path()), lines_(new_history()) {
  HistEvent event;
  with_lock(path_, [&] { history(lines(), &event, H_LOAD, path_.c_str()); });
}

void SavedHistory::add(const std::string& line) {
  HistEvent event;
  history(lines(), &event, H_ENTER, line.c_str());
  with_lock(path_, [&] {
    const std::shared_ptr<History> everyones = new_history();
    history(everyones.get(), &event, H_LOAD, path_.c_str());
    history(everyones.get(), &event, H_ENTER, line.c_str());
    history(everyones.get(), &event, H_SAVE, path_.c_str());
  });
}

}  // namespace sfjit::repl
