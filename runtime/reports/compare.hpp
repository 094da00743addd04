#pragma once

#include <optional>
#include <span>
#include <string>

#include "runtime/launch/resolved_launch.hpp"

namespace sfjit::runtime {

/// All that one run of a launch left behind.
struct Aftermath {
  sf::Counters counters;  // meaningless after a fault
  std::optional<sf::Fault> fault;
  std::span<const ir::RawArgument> arguments;
};

Aftermath aftermath_of(const ir::Kernel& kernel, const ir::Outcome& outcome,
                       std::span<const ir::RawArgument> arguments);

/// The first way in which a backend's run differs from the interpreter's: in the fault, in an
/// element of a buffer, or in a counter.
std::optional<std::string> first_difference(const ir::Kernel& kernel, const Aftermath& oracle,
                                            const Aftermath& tested, std::string_view backend);

/// The same, for a run of each on copies of the launch's buffers.
std::optional<std::string> check(const ResolvedLaunch& launch, const Executable& tested,
                                 const sf::Launch& how);

}  // namespace sfjit::runtime
