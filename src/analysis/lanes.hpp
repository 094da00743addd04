// What the vector emitter needs to know about values ahead of its walk through a kernel.
#pragma once

#include <map>
#include <vector>

#include "ir/ir.hpp"

namespace sfjit::analysis {

/// For each value, whether all of its lanes are equal, and so one scalar computation serves.
std::vector<bool> uniform_values(const ir::Kernel& kernel);

struct Step {
  ir::ValueId amount;
  bool subtracted;
};

/// The int carries that each trip changes only by adding uniform amounts, with those amounts.
std::map<ir::ValueId, std::vector<Step>> stepped_carries(const ir::Kernel& kernel);

/// For each load, whether what its dead lanes hold could reach memory, an event count or a fault.
std::vector<bool> dead_lanes_matter(const ir::Kernel& kernel);

/// For each load, whether its value is still needed after a store that could overwrite its source.
std::vector<bool> outlives_a_store(const ir::Kernel& kernel);

/// Names the memory that an access could share with others: any two buffers may overlap, and a
/// shared tile overlaps only itself.
inline std::int64_t alias_class(const ir::Op& access) {
  return access.is_shared() ? access.immediate : -1;
}

}  // namespace sfjit::analysis
