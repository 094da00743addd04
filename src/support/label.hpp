// The calling thread's sf::Label.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace sfjit {

/// Null for none.
using SharedLabel = std::shared_ptr<const std::string>;

const SharedLabel& current_label();

inline SharedLabel shared_label(const std::string& text) {
  return text.empty() ? nullptr : std::make_shared<const std::string>(text);
}
inline std::string text_of(const SharedLabel& label) { return label ? *label : ""; }

/// Refuses what would not fit on a line of a report.
void check_label(std::string_view label);

/// As in "conv3: linear", or with no label "linear".
std::string labelled(const std::string& label, const std::string& name);

/// Replaces the label, where sf::Label adds to it. A trace or a recording starts with none, since
/// it serves wherever it is used later.
class LabelScope {
 public:
  explicit LabelScope(SharedLabel label);
  ~LabelScope();
  LabelScope(const LabelScope&) = delete;
  LabelScope& operator=(const LabelScope&) = delete;

 private:
  SharedLabel outer_;
};

}  // namespace sfjit
