#include "support/label.hpp"

#include <algorithm>

#include "sfjit/label.hpp"
#include "support/limits.hpp"
#include "support/per_thread.hpp"
#include "support/place.hpp"

namespace sfjit {
namespace {

struct Current {
  SharedLabel label;
};

SharedLabel replace_label(SharedLabel label) {
  return std::exchange(per_thread<Current>().label, std::move(label));
}

}  // namespace

const SharedLabel& current_label() { return per_thread<Current>().label; }

void check_label(std::string_view label) {
  if (label.size() > limits::label_bytes)
    refuse("a label has at most {} bytes, with those around it", limits::label_bytes);
  if (label.empty() || std::ranges::any_of(label, [](unsigned char c) { return c < ' '; }))
    refuse("a label is one line of text, with no tab, and is not empty");
}

std::string labelled(const std::string& label, const std::string& name) {
  return label.empty() ? name : label + ": " + name;
}

LabelScope::LabelScope(SharedLabel label) : outer_(replace_label(std::move(label))) {}

LabelScope::~LabelScope() { replace_label(std::move(outer_)); }

}  // namespace sfjit

sf::Label::Label(std::string_view name) : outer_(sfjit::current_label()) {
  sfjit::check_label(name);
  std::string whole = (outer_ ? *outer_ + "/" : "").append(name);
  sfjit::check_label(whole);
  sfjit::replace_label(std::make_shared<const std::string>(std::move(whole)));
}

sf::Label::~Label() { sfjit::replace_label(std::move(outer_)); }
