// What an sf::Kernel holds: its definition, and the traces, code and tunings made from it. No
// thread ever waits for another's trace or tuning, since those run the user's code. Threads that
// race both do the work, and the first result is kept.
#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "runtime/launch/resolved_launch.hpp"
#include "support/limits.hpp"
#include "support/lru_table.hpp"

namespace sfjit::runtime {

class KernelState {
 public:
  explicit KernelState(trace::Definition definition) : definition_(std::move(definition)) {}

  static sf::Kernel wrap(trace::Definition definition);
  static KernelState& of(const sf::Kernel& kernel);

  const trace::Definition& definition() const { return definition_; }
  /// Checks, tunes and traces.
  ResolvedLaunch resolve(const sf::Launch& how, std::span<const sf::Argument> arguments);
  /// The same with a given config, or none. A trial keeps the warnings of its trace for later.
  ResolvedLaunch resolve(const sf::Launch& how, Binding binding,
                         std::shared_ptr<const sf::Config> config, bool is_trial = false);

 private:
  struct Key {
    PerParameter<trace::StaticArgument> arguments;
    std::array<std::int64_t, 4> block_and_generation;

    /// Each warm launch pays for this. The vector's own `<` would compare each argument twice.
    bool operator<(const Key& other) const {
      const auto [own, others] = std::ranges::mismatch(arguments, other.arguments);
      if (others == other.arguments.end())
        return own == arguments.end() && block_and_generation < other.block_and_generation;
      return own == arguments.end() || *own < *others;
    }
  };

  std::int64_t generation() const;
  std::shared_ptr<Specialization> specialize(const Binding& binding, sf::LaunchInfo& info,
                                             const sf::Cancellation* cancellation);

  const trace::Definition definition_;
  LruTable<Key, Specialization> specializations_{limits::specializations};
  LruTable<std::vector<std::int64_t>, const sf::Config> tunings_{limits::tunings};
};

}  // namespace sfjit::runtime
