#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <utility>

#include "support/elements.hpp"

namespace sfjit::emit {

/// Lines of C, indented by their blocks.
class CWriter {
 public:
  explicit CWriter(std::size_t depth = 0) : depth_(depth) {}

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_.append(2 * depth_, ' ');
    text_ += fmt::format(format, std::forward<Args>(args)...);
    text_ += '\n';
  }

  /// Writes the head of a block and its opening brace.
  template <class... Args>
  void open(fmt::format_string<Args...> format, Args&&... args) {
    const std::string head = fmt::format(format, std::forward<Args>(args)...);
    line("{}{}{{", head, head.empty() ? "" : " ");
    ++depth_;
  }

  void otherwise() {
    --depth_;
    open("}} else");
  }

  void close() {
    --depth_;
    line("}}");
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::size_t depth_;
};

inline std::string c_type(ElementType element) {
  return fmt::format("int{}_t", 8 * size_in_bytes(element));
}

/// C has no literal for the most negative integer.
inline std::string c_integer(std::int64_t value) {
  if (value == INT64_MIN) return "SF_INT_MIN";
  return value < 0 ? fmt::format("({})", value) : std::to_string(value);
}

}  // namespace sfjit::emit
