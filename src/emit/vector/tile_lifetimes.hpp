#pragma once

#include <vector>

#include "emit/scratch.hpp"
#include "emit/vector/plan.hpp"

namespace sfjit::emit {

/// For each tile of the plan, the steps during which it holds something. An unused one has no size.
std::vector<Lifetime> tile_lifetimes(const Plan& plan);

}  // namespace sfjit::emit
