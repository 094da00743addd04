// The state of one REPL, and the running of whole entries in it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lang/environment.hpp"
#include "sfjit/policy.hpp"
#include "tools/repl/launcher.hpp"

namespace sfjit::repl {

/// One statement, block or command, and where it came from.
struct Entry {
  std::string text;
  std::string file;
  int first_line = 1;
};

class Session {
 public:
  explicit Session(sf::Cancellation& cancellation);

  /// Prints what it gives, or its error. Returns whether it succeeded.
  bool run(const Entry& entry);
  /// Runs the entries of a text until one fails, and returns whether none did.
  bool run_script(std::string_view text, const std::string& file);
  /// The value of an expression, with the context in which to use it.
  lang::Value evaluate(lang::Context& context, const std::string& text);
  lang::Context new_context() { return {*environment, &cancellation}; }
  void reset();

  sf::Cancellation& cancellation;
  Launcher launcher;
  std::shared_ptr<lang::Environment> environment;
  /// What `:save` writes: the entries that made the present state.
  std::vector<std::string> journal;
  bool has_quit = false;

 private:
  void execute(const Entry& entry);
  void report_current_error(const Entry& entry);

  int scripts_running_ = 0;
};

}  // namespace sfjit::repl
