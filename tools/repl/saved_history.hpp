// The lines that were typed, in a file that any number of REPLs may share. History is optional,
// so no failure here is an error.
#pragma once

#include <memory>
#include <string>

struct history;

namespace sfjit::repl {

class SavedHistory {
 public:
  /// Loads the file that the environment names.
  SavedHistory();

  /// Saves at once, so that no way of ending loses it.
  void add(const std::string& line);
  /// For libedit. It has the file's lines as they were at the start, and this REPL's own.
  struct history* lines() const { return lines_.get(); }

 private:
  std::string path_;
  std::shared_ptr<struct history> lines_;
};

}  // namespace sfjit::repl
