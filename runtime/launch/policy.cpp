#include "runtime/launch/policy.hpp"

#include <cstdio>
#include <memory>
#include <mutex>
#include <utility>

#include "support/fork_gate.hpp"
#include "text/text.hpp"

namespace {

thread_local sf::Policy thread_policy;

std::mutex handler_mutex;

/// Never destroyed, since a host's static objects may still warn.
sf::WarningHandler& handler() {
  static auto* const current = new sf::WarningHandler;
  return *current;
}

struct KindName {
  const char* name;
  sf::Action sf::Policy::* action;
};

constexpr KindName invalid{"invalid", &sf::Policy::invalid}, divide{"divide", &sf::Policy::divide},
    over{"over", &sf::Policy::over}, under{"under", &sf::Policy::under};

template <class Error>
void act(const KindName& kind, const std::string& cause, const sfjit::Place& place,
         const sf::LaunchResult* result) {
  const sf::Action action = thread_policy.*kind.action;
  if (action == sf::Action::warn) sfjit::runtime::warn(place.describe(cause));
  if (action != sf::Action::raise) return;
  const std::string message = fmt::format(
      "{0}\nTo allow it, set the policy for '{1}' to warn or ignore (--errors {1}=warn, "
      "sf.errstate or sf::PolicyScope).",
      place.describe(cause), kind.name);
  throw Error(message, place.location(), result ? std::optional(*result) : std::nullopt);
}

}  // namespace

namespace sf {

Policy current_policy() { return thread_policy; }

PolicyScope::PolicyScope(const Policy& policy) : outer_(std::exchange(thread_policy, policy)) {}
PolicyScope::~PolicyScope() { thread_policy = outer_; }

WarningHandler set_warning_handler(WarningHandler replacement) {
  const sfjit::ForkGate::Pass pass;
  const std::scoped_lock lock(handler_mutex);
  return std::exchange(handler(), std::move(replacement));
}

}  // namespace sf

namespace sfjit::runtime {

void warn(const std::string& message) {
  sf::WarningHandler current;
  {
    const ForkGate::Pass pass;
    const std::scoped_lock lock(handler_mutex);
    current = handler();
  }
  if (current) return current(message);
  std::fprintf(stderr, "sfjit: warning: %s\n", message.c_str());
}

void set_policy(const sf::Policy& policy) { thread_policy = policy; }

sf::Action action_for(HostEvent event) {
  switch (event) {
    case HostEvent::overflow: return thread_policy.over;
    case HostEvent::underflow: return thread_policy.under;
    case HostEvent::invalid: return thread_policy.invalid;
    default: return sf::Action::ignore;
  }
}

void apply_policy(HostEvent event, const std::string& cause, const Place& place) {
  if (event == HostEvent::overflow) act<sf::OverflowError>(over, cause, place, nullptr);
  if (event == HostEvent::underflow) act<sf::UnderflowError>(under, cause, place, nullptr);
  if (event == HostEvent::invalid) act<sf::InvalidError>(invalid, cause, place, nullptr);
}

void apply_policy(std::string_view kernel, const sf::LaunchResult& result) {
  const auto check = [&]<class Error>(const KindName& kind, std::uint64_t count, const char* what) {
    if (count == 0 || thread_policy.*kind.action == sf::Action::ignore) return;
    act<Error>(kind, fmt::format("in '{}', {} {}", kernel, counted(count, "result"), what), {},
               &result);
  };
  check.operator()<sf::InvalidError>(invalid, result.counters.invalid,
                                     "came from the square root of a negative value");
  check.operator()<sf::ZeroDivisionError>(divide, result.counters.div0,
                                          "came from a division by zero");
  check.operator()<sf::OverflowError>(over, result.counters.saturated, "saturated");
}

const char* to_string(sf::Action action) {
  return action == sf::Action::raise ? "raise" : action == sf::Action::warn ? "warn" : "ignore";
}

std::string set_action(sf::Policy& policy, std::string_view kind, std::string_view action) {
  for (const sf::Action each : {sf::Action::raise, sf::Action::warn, sf::Action::ignore}) {
    if (action != to_string(each)) continue;
    bool known = false;
    for (const KindName& name : {invalid, divide, over, under}) {
      if (kind != name.name && kind != "all") continue;
      policy.*name.action = each;
      known = true;
    }
    return known
               ? ""
               : fmt::format("the kind '{}' is none of all, over, under, divide and invalid", kind);
  }
  return fmt::format("the action '{}' is none of raise, warn and ignore", action);
}

void EventTally::add(const Quantized& result, const sf::Literal& number, std::size_t index) {
  Kind& kind = kinds_[static_cast<int>(result.event)];
  if (kind.count++ > 0) return;
  const char* what = is_integer(number) ? "the code" : "the value";
  kind.first = describe(
      result, fmt::format("{} {} at index {}", what, sfjit::to_string(number), index), bits_);
}

void EventTally::apply_policy(std::string_view source) const {
  for (const HostEvent event : {HostEvent::invalid, HostEvent::overflow, HostEvent::underflow}) {
    const Kind& kind = kinds_[static_cast<int>(event)];
    if (kind.count == 0) continue;
    const std::string more = kind.count > 1 ? fmt::format(" ({} in all)", kind.count) : "";
    runtime::apply_policy(event, fmt::format("{}{}{}", source, kind.first, more));
  }
}

}  // namespace sfjit::runtime
