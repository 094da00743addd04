// Places in the user's source, and the messages that point at them.
#pragma once

#include <fmt/core.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sfjit/errors.hpp"
#include "support/label.hpp"

namespace sfjit {

struct Source {
  std::string name;
  std::string text;  // empty where only the name is known, as for C++
  int first_line = 1;
  std::vector<std::size_t> line_starts{};

  /// Both ends included, without the last line end; empty if there are no such lines.
  std::string_view lines(int first, int last) const;
  std::string_view line(int number) const { return lines(number, number); }
};

/// A source with no byte-order mark and with "\n" for every kind of line end. Text that is too
/// long or is binary is refused.
std::shared_ptr<const Source> make_source(std::string name, std::string_view text,
                                          std::size_t max_bytes, int first_line = 1);

/// Reports fill gaps of up to so many lines, so that the source reads as it was written.
inline constexpr int widest_listed_gap = 8;

struct Place {
  std::shared_ptr<const Source> source;
  int line = 0;
  int column = 0;                         // in characters, from 1
  std::shared_ptr<const Place> caller{};  // of the helper function that it is in, if that is known
  SharedLabel label{};                    // of the stretch of the kernel that an op is in

  sf::SourceLocation location() const;
  /// "file:line:column: cause", then the source line and a caret.
  std::string describe(std::string_view cause) const;
};

template <class Error = sf::CompileError, class... Args>
[[noreturn]] void fail(const Place& place, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(place.describe(fmt::format(format, std::forward<Args>(args)...)), place.location());
}

/// Refuses a request that has no place in any source.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw sf::LaunchError(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace sfjit
