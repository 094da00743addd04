// Reports on a launch, by source line. None touches the launch's buffers.
#pragma once

#include <string>

#include "runtime/launch/resolved_launch.hpp"

namespace sfjit::runtime {

/// How the JIT lowers each line, and whether the programs run in parallel.
std::string explain(const ResolvedLaunch& launch, int threads);
/// Its two halves.
std::string explain(const SharedKernel& shared, const ir::Invocation& launch);
std::string explain_threads(const Executable& executable, const ir::Invocation& launch,
                            const Threading& threading);

/// Each line's events and range of values, and the operands of its first offending lane.
sf::EventReport gather_events(const ResolvedLaunch& launch);

/// Each line's bounds for all data within the ranges, and a counter-example if one is cheap.
sf::ProofReport prove(const ResolvedLaunch& launch, const sf::DataRanges& named,
                      const sf::Progress& progress);

/// What the text of an accuracy report says below its table.
std::string accuracy_findings(const sf::AccuracyReport& report);
/// A row for each buffer that each wrote. `unit` heads their numbers.
std::string accuracy_summary(std::span<const sf::AccuracyReport> reports, const char* unit);
std::string describe(const sf::AccuracyReport::Written& buffer);

}  // namespace sfjit::runtime
