#pragma once

#include "runtime/launch/binding.hpp"
#include "runtime/launch/snapshot.hpp"
#include "runtime/launch/specialization.hpp"

namespace sfjit::runtime {

/// A launch that has passed every check, and is tuned and traced.
struct ResolvedLaunch {
  Binding binding;
  std::shared_ptr<Specialization> specialization;
  PerParameter<ir::RawArgument> arguments;
  sf::LaunchInfo info;
  const sf::Cancellation* cancellation;

  const ir::Kernel& kernel() const { return *specialization->kernel(); }
  sf::Trace trace() const;
  /// Refuses a store to read-only memory. What runs on copies has no need to.
  void check_stores() const;
  ir::Invocation invocation() const {
    return {info.grid, {arguments.data(), arguments.size()}, cancellation};
  }
};

/// `name` says which launch it is, if that needs saying.
[[noreturn]] void raise_fault(const ir::Kernel& kernel, const ir::Invocation& invocation,
                              const ir::Trap& trap, const sf::LaunchInfo& info,
                              const std::string& name);

/// Runs it on its device, with no policy. A fault or a cancellation is thrown.
sf::LaunchResult execute(const ResolvedLaunch& launch, const sf::Launch& how);
/// The same on copies of its buffers.
sf::LaunchResult execute_on_copies(ResolvedLaunch launch, const Snapshot& snapshot,
                                   const sf::Launch& how);

}  // namespace sfjit::runtime
