#pragma once

#include <map>

#include "ir/ir.hpp"

namespace sfjit::analysis {

/// The counters that do not depend on data, for one trip of each loop (its inner loops left out)
/// and, under ir::no_value, for the rest of one program.
std::map<ir::ValueId, sf::Counters> region_costs(const ir::Kernel& kernel);

/// A rough measure of the time that the counters stand for, in lane ops.
double work_of(const sf::Counters& counters);

}  // namespace sfjit::analysis
