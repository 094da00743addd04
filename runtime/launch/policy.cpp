#include "runtime/launch/policy.hpp"

#include <cstdio>
#include <memory>
#include <utility>

#include "files/text.hpp"
#include "support/shared_slot.hpp"

namespace {

thread_local sf::Policy thread_policy;

constinit sfjit::SharedSlot<const sf::WarningHandler> handler;

template <class Error>
[[noreturn]] void throw_as(const std::string& message, const sfjit::Place& place,
                           const sf::LaunchResult* result) {
  throw Error(message, place.location(), result ? std::optional(*result) : std::nullopt);
}

struct Kind {
  const char* name;
  sf::Action sf::Policy::* action;
  void (*raise)(const std::string&, const sfjit::Place&, const sf::LaunchResult*);
};

constexpr Kind invalid{"invalid", &sf::Policy::invalid, throw_as<sf::InvalidError>},
    divide{"divide", &sf::Policy::divide, throw_as<sf::ZeroDivisionError>},
    over{"over", &sf::Policy::over, throw_as<sf::OverflowError>},
    under{"under", &sf::Policy::under, throw_as<sf::UnderflowError>};

struct LaunchEvent {
  sf::Event event;
  Kind kind;
  const char* what;
};

/// In the order in which the policy hears of them.
constexpr auto launch_events = std::to_array<LaunchEvent>({
    {sf::Event::invalid, invalid, "came from the square root of a negative value"},
    {sf::Event::div0, divide, "came from a division by zero"},
    {sf::Event::saturated, over, "saturated"},
});

const Kind& kind_of(sfjit::HostEvent event) {
  using enum sfjit::HostEvent;
  return event == overflow ? over : event == underflow ? under : ::invalid;
}

void act(const Kind& kind, const std::string& cause, const sfjit::Place& place,
         const sf::LaunchResult* result, const std::string& remedy = {}) {
  const sf::Action action = thread_policy.*kind.action;
  if (action == sf::Action::ignore) return;
  const std::string problem = place.describe(cause) + (remedy.empty() ? "" : "\n" + remedy);
  if (action == sf::Action::warn) return sf::warn(problem);
  if (!remedy.empty()) return kind.raise(problem, place, result);
  const std::string message = fmt::format(
      "{0}\nTo allow it, set the policy for '{1}' to warn or ignore (--errors {1}=warn, "
      "sf.errstate or sf::PolicyScope).",
      problem, kind.name);
  kind.raise(message, place, result);
}

}  // namespace

namespace sf {

Policy current_policy() { return thread_policy; }

PolicyScope::PolicyScope(const Policy& policy) : outer_(std::exchange(thread_policy, policy)) {}
PolicyScope::~PolicyScope() { thread_policy = outer_; }

const char* to_string(Action action) {
  return action == Action::raise ? "raise" : action == Action::warn ? "warn" : "ignore";
}

void Policy::set(std::string_view kind, std::string_view action) {
  constexpr std::array actions{Action::raise, Action::warn, Action::ignore};
  const auto* const chosen =
      std::ranges::find(actions, action, [](Action each) { return to_string(each); });
  if (chosen == actions.end())
    sfjit::refuse("the action '{}' is none of raise, warn and ignore", action);
  bool is_known = false;
  for (const Kind& name : {::invalid, ::divide, ::over, ::under}) {
    if (kind != name.name && kind != "all") continue;
    this->*name.action = *chosen;
    is_known = true;
  }
  if (!is_known)
    sfjit::refuse("the kind '{}' is none of all, over, under, divide and invalid", kind);
}

WarningHandler set_warning_handler(WarningHandler replacement) {
  const auto old = handler.exchange(std::make_shared<const WarningHandler>(std::move(replacement)));
  return old ? *old : nullptr;
}

void warn(const std::string& message) {
  // Each call has a copy of its own, so that threads do not share what the handler captured.
  const auto current = handler.get();
  if (current && *current) return WarningHandler(*current)(message);
  std::fprintf(stderr, "sfjit: warning: %s\n", message.c_str());
}

}  // namespace sf

namespace sfjit::runtime {

void set_policy(const sf::Policy& policy) { thread_policy = policy; }

sf::Action action_for(HostEvent event, const sf::Policy& policy) {
  return event == HostEvent::none ? sf::Action::ignore : policy.*kind_of(event).action;
}

void apply_policy(HostEvent event, const std::string& cause, const Place& place) {
  if (event != HostEvent::none) act(kind_of(event), cause, place, nullptr);
}

void apply_policy(const trace::LiteralEvent& literal) {
  act(kind_of(literal.event), literal.cause, literal.place, nullptr, literal.remedy);
}

void apply_policy(const std::string& kernel, const sf::LaunchResult& result) {
  const sf::Status status = result.status();
  if ((status.saturated | status.div0 | status.invalid) == 0) return;
  apply_policy(labelled(text_of(current_label()), "'" + kernel + "'"), result.counters, result);
}

void apply_policy(std::string_view step, const sf::Counters& counters,
                  const sf::LaunchResult& result) {
  for (const auto& [event, kind, what] : launch_events) {
    const std::uint64_t count = counters.*counter_of(event).member;
    if (count == 0 || thread_policy.*kind.action == sf::Action::ignore) continue;
    act(kind, fmt::format("in {}, {} {}", step, counted(count, "result"), what), {}, &result);
  }
}

std::optional<sf::Event> raised_event(const sf::Policy& policy, const sf::Counters& counters) {
  for (const LaunchEvent& each : launch_events) {
    if (counters.*counter_of(each.event).member > 0 &&
        policy.*each.kind.action == sf::Action::raise)
      return each.event;
  }
  return std::nullopt;
}

}  // namespace sfjit::runtime
