#pragma once

#include <functional>
#include <string>

#include "number/quantize.hpp"
#include "support/place.hpp"

namespace sfjit::trace {

/// A literal that did not fit into sf16.
struct LiteralEvent {
  HostEvent event;
  std::string cause;
  Place place;
  /// What to write instead, where letting the literal clamp would give a wrong answer.
  std::string remedy{};
};
using LiteralHandler = std::function<void(const LiteralEvent&)>;

}  // namespace sfjit::trace
