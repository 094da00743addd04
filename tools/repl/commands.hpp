// The `:` commands. One table gives their dispatch, their help and their completion.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tools/repl/session.hpp"

namespace sfjit::repl {

struct Command {
  std::string_view name, operand, help;
  /// Gives whether it succeeded, or throws.
  bool (*run)(Session& session, const std::string& operand);
};

std::span<const Command> commands();

/// `line` is what follows the colon.
bool run_command(Session& session, std::string_view line);

// In launch_commands.cpp.
bool show_trace(Session& session, const std::string& kernel, sf::Form form);
bool time_launch(Session& session, const std::string& launch);
bool check_launch(Session& session, const std::string& launch);
bool explain_launch(Session& session, const std::string& launch);
bool show_events(Session& session, const std::string& launch);
bool show_accuracy(Session& session, const std::string& launch);
bool show_proof(Session& session, const std::string& launch_and_ranges);

// In file_commands.cpp.
/// The definition as it was written, decorators included.
std::string source_of(const lang::Function& function);
bool load(Session& session, const std::string& file);
bool save(Session& session, const std::string& file);
bool edit(Session& session, const std::string& name);

}  // namespace sfjit::repl
