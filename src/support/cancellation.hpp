#pragma once

#include "sfjit/cancellation.hpp"
#include "support/internals.hpp"

namespace sfjit {

inline bool heeds_long_work(const sf::Cancellation* cancellation) {
  return cancellation && sf::Internals::before_long_work(*cancellation);
}

/// Tells the host of work that someone may want to cancel.
inline void announce_long_work(const sf::Cancellation* cancellation) {
  if (heeds_long_work(cancellation)) sf::Internals::before_long_work (*cancellation)();
}

}  // namespace sfjit
