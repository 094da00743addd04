#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace sf {

/// Until the end of the scope, names what the calling thread does, for errors and reports: in a
/// kernel the ops that it traces, and outside one its launches. Nested labels join with "/".
class Label {
 public:
  [[nodiscard]] explicit Label(std::string_view name);
  ~Label();
  Label(const Label&) = delete;
  Label& operator=(const Label&) = delete;

 private:
  std::shared_ptr<const std::string> outer_;
};

}  // namespace sf
