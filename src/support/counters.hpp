#pragma once

#include <array>
#include <cstdint>

#include "sfjit/result.hpp"

namespace sfjit {

struct CounterField {
  const char* name;
  std::uint64_t sf::Counters::* member;
};

inline constexpr std::array<CounterField, 10> counter_fields{{
    {"programs", &sf::Counters::programs},
    {"lane_ops", &sf::Counters::lane_ops},
    {"macs", &sf::Counters::macs},
    {"loads", &sf::Counters::loads},
    {"stores", &sf::Counters::stores},
    {"barriers", &sf::Counters::barriers},
    {"saturated", &sf::Counters::saturated},
    {"underflow", &sf::Counters::underflow},
    {"div0", &sf::Counters::div0},
    {"invalid", &sf::Counters::invalid},
}};

inline void accumulate(sf::Counters& total, const sf::Counters& part) {
  for (const CounterField& field : counter_fields) total.*field.member += part.*field.member;
}

}  // namespace sfjit
