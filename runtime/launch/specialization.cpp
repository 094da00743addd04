#include "runtime/launch/specialization.hpp"

#include <chrono>
#include <set>

#include "ir/signature.hpp"
#include "runtime/launch/policy.hpp"

namespace sfjit::runtime {

Specialization::Specialization(const trace::Definition& definition,
                               std::span<const trace::StaticArgument> arguments,
                               std::optional<sf::Dim3> block,
                               const sf::Cancellation* cancellation) {
  // An unrolled loop meets one literal many times.
  std::set<std::tuple<HostEvent, std::string, int>> seen;
  const auto on_literal = [&](const trace::LiteralEvent& event) {
    if (!seen.emplace(event.event, event.place.location().file, event.place.line).second) return;
    literal_events_.push_back(event);
    if (action_for(event.event) == sf::Action::raise) runtime::apply_policy(event);
  };
  const auto on_warning = [&](std::string warning) { warnings_.push_back(std::move(warning)); };
  ir::Kernel kernel = definition.trace({arguments, block, on_literal, on_warning, cancellation});
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (arguments[at].kind == trace::Kind::host_integer ||
        arguments[at].kind == trace::Kind::host_bool)
      kernel.constexprs[definition.parameters[at].name] = arguments[at].constant;
  }
  signature_ = std::make_shared<const sf::Signature>(ir::signature_of(kernel));
  kernel_ = std::make_shared<const ir::Kernel>(std::move(kernel));
}

void Specialization::check_not_stored(std::size_t parameter) const {
  if (is_stored(parameter)) {
    refuse("the kernel stores to '{}', so its memory cannot be read-only; pass a copy",
           kernel_->parameters[parameter].name);
  }
}

void Specialization::apply_policy(bool may_warn) {
  const bool warns = may_warn && !has_warned_ && !has_warned_.exchange(true);
  for (const trace::LiteralEvent& event : literal_events_) {
    if (warns || action_for(event.event) == sf::Action::raise) runtime::apply_policy(event);
  }
  if (warns) std::ranges::for_each(warnings_, sf::warn);
}

const Executable& Specialization::executable(sf::Backend backend,
                                             const sf::Cancellation* cancellation,
                                             sf::LaunchInfo& info) {
  WriteOnce<Executable>& slot = executables_.at(static_cast<std::size_t>(backend));
  if (const Executable* known = slot.get()) {
    if (backend != sf::Backend::interp && info.cache == sf::CacheOutcome::none)
      info.cache = sf::CacheOutcome::memory;
    return *known;
  }
  const auto start = std::chrono::steady_clock::now();
  auto made = std::make_unique<const Executable>(Recipe{kernel_, backend}, cancellation);
  info.time.compile += std::chrono::steady_clock::now() - start;
  info.cache = made->cache_outcome();
  return slot.set(std::move(made));
}

}  // namespace sfjit::runtime
