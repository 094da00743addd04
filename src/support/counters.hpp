#pragma once

#include "sfjit/result.hpp"

namespace sfjit {

inline void accumulate(sf::Counters& total, const sf::Counters& part) {
  for (const sf::CounterField& field : sf::counter_fields)
    total.*field.member += part.*field.member;
}

}  // namespace sfjit
