#pragma once

#include <vector>

#include "ir/ir.hpp"

namespace sfjit::ir {

/// The last op that needs each value: the value itself if it is unused, and a loop's `end` if a
/// later trip of that loop may need it again.
std::vector<ValueId> last_uses(const Kernel& kernel);

/// For each op, the values that nothing needs after it.
std::vector<std::vector<ValueId>> deaths(const Kernel& kernel);

}  // namespace sfjit::ir
