// What an sf::Kernel holds: its definition, and the traces, code and tunings made from it.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/launch/binding.hpp"
#include "runtime/launch/executable.hpp"

namespace sfjit::runtime {

/// The kernel for one set of argument kinds, constexpr values and block.
class Specialization {
 public:
  const std::shared_ptr<const ir::Kernel>& kernel() const { return kernel_; }
  /// Compiles it the first time, and says in `info` what that took.
  const Executable& executable(sf::Backend backend, sf::LaunchInfo& info);

 private:
  friend class KernelState;

  // Recursive, since a warning handler may launch the kernel that warned.
  std::recursive_mutex mutex_;
  std::shared_ptr<const ir::Kernel> kernel_;
  std::vector<trace::LiteralEvent> literal_events_;
  bool has_warned_ = false;
  std::array<std::optional<Executable>, 3> executables_;
};

/// A launch that has passed every check.
struct Prepared {
  Binding binding;
  Specialization& specialization;
  PerParameter<ir::RawArgument> arguments;
  sf::LaunchInfo info;
  const sf::Cancellation* cancellation;

  const ir::Kernel& kernel() const { return *specialization.kernel(); }
  sf::Trace trace() const;
  ir::Invocation invocation() const {
    return {info.grid, {arguments.data(), arguments.size()}, cancellation};
  }
};

class KernelState {
 public:
  explicit KernelState(trace::Definition definition) : definition_(std::move(definition)) {}

  static sf::Kernel wrap(trace::Definition definition);
  static KernelState& of(const sf::Kernel& kernel);

  const trace::Definition& definition() const { return definition_; }
  /// Checks, tunes and traces.
  Prepared prepare(const sf::Launch& how, std::span<const sf::Argument> arguments);
  /// The same with a given config, or none. A trial keeps the warnings of its trace for later.
  Prepared prepare(const sf::Launch& how, Binding binding, std::shared_ptr<const sf::Config> config,
                   bool is_trial = false);

 private:
  struct Signature {
    PerParameter<trace::StaticArgument> arguments;
    std::array<std::int64_t, 3> block;

    bool operator<(const Signature& other) const {
      return std::tie(block, arguments) < std::tie(other.block, other.arguments);
    }
  };

  Specialization& specialize(const Binding& binding, sf::LaunchInfo& info,
                             const sf::Cancellation* cancellation, bool is_trial);

  const trace::Definition definition_;
  std::mutex mutex_;
  std::map<Signature, Specialization> specializations_;
  std::recursive_mutex tuning_mutex_;
  std::map<std::vector<std::int64_t>, std::shared_ptr<const sf::Config>> tunings_;
};

/// Runs a prepared launch on its device, with no policy. A fault or a cancellation is thrown.
sf::LaunchResult execute(const Prepared& launch, const sf::Launch& how);
/// The same on copies of its buffers, which overlap as they do.
sf::LaunchResult execute_on_copies(Prepared launch, const sf::Launch& how);

}  // namespace sfjit::runtime
