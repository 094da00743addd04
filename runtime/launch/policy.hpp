// Applies the calling thread's policy.
#pragma once

#include <string>
#include <string_view>

#include "number/quantize.hpp"
#include "sfjit/policy.hpp"
#include "sfjit/result.hpp"
#include "support/place.hpp"
#include "trace/literal_event.hpp"

namespace sfjit::runtime {

/// For callers that have no scope to tie it to.
void set_policy(const sf::Policy& policy);
sf::Action action_for(HostEvent event, const sf::Policy& policy = sf::current_policy());
/// For a host number that did not fit.
void apply_policy(HostEvent event, const std::string& cause, const Place& place = {});
void apply_policy(const trace::LiteralEvent& literal);
/// For the events of a finished launch.
void apply_policy(const std::string& kernel, const sf::LaunchResult& result);
/// The same for one step of a call, whose `result` an error carries.
void apply_policy(std::string_view step, const sf::Counters& counters,
                  const sf::LaunchResult& result);
/// The event that it would raise, if there is one.
std::optional<sf::Event> raised_event(const sf::Policy& policy, const sf::Counters& counters);

}  // namespace sfjit::runtime
