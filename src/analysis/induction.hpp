// Carries that each trip changes only by adding to them.
#pragma once

#include <map>
#include <vector>

#include "ir/ir.hpp"

namespace sfjit::analysis {

struct Addend {
  ir::ValueId value;
  bool subtracted;
};

/// By carry, what one trip adds to it. Where that is the same on every trip, the carry is an
/// induction variable.
using Accumulators = std::map<ir::ValueId, std::vector<Addend>>;

Accumulators accumulators(const ir::Kernel& kernel);

}  // namespace sfjit::analysis
