// What happens when a number does not fit, and where warnings go.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace sf {

enum class Action { raise, warn, ignore };

const char* to_string(Action action);

struct Policy {
  Action invalid = Action::raise;
  Action divide = Action::raise;
  Action over = Action::raise;
  Action under = Action::warn;  ///< Applies only to quantizing host numbers.

  static constexpr Policy all(Action action) { return {action, action, action, action}; }
  /// By the names that users write: a member's or "all", and an action's. A wrong one is a
  /// LaunchError.
  void set(std::string_view kind, std::string_view action);
  bool operator==(const Policy&) const = default;
};

/// The calling thread's policy.
Policy current_policy();

/// Sets the calling thread's policy until the end of the scope.
class PolicyScope {
 public:
  [[nodiscard]] explicit PolicyScope(const Policy& policy);
  ~PolicyScope();
  PolicyScope(const PolicyScope&) = delete;
  PolicyScope& operator=(const PolicyScope&) = delete;

 private:
  Policy outer_;
};

using WarningHandler = std::function<void(const std::string& message)>;

/// Replaces the process's handler and returns the old one. An empty one prints to standard error.
/// The handler runs on the thread that met the warning, under no lock of the library.
WarningHandler set_warning_handler(WarningHandler replacement);
/// Hands a warning to that handler, as a driver or a reader of files may.
void warn(const std::string& message);

}  // namespace sf
