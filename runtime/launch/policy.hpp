// Applies the calling thread's policy.
#pragma once

#include <string>
#include <string_view>

#include "number/quantize.hpp"
#include "sfjit/policy.hpp"
#include "sfjit/result.hpp"
#include "support/place.hpp"

namespace sfjit::runtime {

void warn(const std::string& message);

/// For callers that have no scope to tie it to.
void set_policy(const sf::Policy& policy);
sf::Action action_for(HostEvent event);
/// For a host number that did not fit.
void apply_policy(HostEvent event, const std::string& cause, const Place& place = {});
/// For the events of a finished launch.
void apply_policy(std::string_view kernel, const sf::LaunchResult& result);

/// Sets one kind, or "all", by the names that users write. Returns the problem, or nothing.
std::string set_action(sf::Policy& policy, std::string_view kind, std::string_view action);
const char* to_string(sf::Action action);

/// Gathers the events of many numbers, so that the policy hears of each kind once.
class EventTally {
 public:
  explicit EventTally(int bits = 16) : bits_(bits) {}

  template <class Number>
  std::int16_t note(const Quantized& result, Number number, std::size_t index) {
    if (result.event != HostEvent::none) add(result, sf::Literal(number), index);
    return result.code;
  }

  /// `source` starts each message, as in "x.npy: ".
  void apply_policy(std::string_view source = {}) const;

 private:
  struct Kind {
    std::size_t count = 0;
    std::string first;
  };

  void add(const Quantized& result, const sf::Literal& number, std::size_t index);

  int bits_;
  Kind kinds_[4];
};

}  // namespace sfjit::runtime
