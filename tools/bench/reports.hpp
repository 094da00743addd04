#pragma once

#include "sfjit/kernel.hpp"
#include "tools/bench/suites.hpp"

namespace sfjit::bench {

/// The time of each report on a launch, over the interpreter's. The first buffer is the signal.
Row race_reports(const std::string& name, const sf::Kernel& kernel, sf::Launch how,
                 std::span<const sf::Argument> arguments, int rounds);

/// The same for the worked examples.
std::vector<Row> race_reports_of_examples(const Settings& settings);

}  // namespace sfjit::bench
