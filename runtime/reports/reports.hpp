// Reports on a launch, by source line. Neither touches the launch's buffers.
#pragma once

#include <string>

#include "runtime/launch/resolved_launch.hpp"

namespace sfjit::runtime {

/// How the JIT lowers each line, and whether the programs run in parallel.
std::string explain(const ResolvedLaunch& launch, int threads);

/// Each line's events and range of values, and the operands of its first offending lane.
sf::EventReport gather_events(const ResolvedLaunch& launch);

}  // namespace sfjit::runtime
