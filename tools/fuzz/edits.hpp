// Ways to make a case smaller. None promises that it still fails.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tools/fuzz/case.hpp"

namespace sfjit::fuzz {

/// Gives the changed case, or nothing if that would be no valid kernel.
using Edit = std::function<std::optional<Case>()>;

/// Edits that remove or simplify one op, boldest first. They refer to `from`.
std::vector<Edit> edits_of_op(const Case& from, ir::ValueId id);
/// Without the ops `first..stop-1`.
std::optional<Case> without_ops(const Case& from, ir::ValueId first, ir::ValueId stop);
/// With one program, which starts from the memory that those before it left.
std::optional<Case> last_program_alone(Case from);
/// With every axis of one size changed to another, which keeps the lanes from `first` on.
std::optional<Case> resized(const Case& from, std::int64_t size, std::int64_t smaller,
                            std::int64_t first);
/// Without the parameters, shared tiles and memory that nothing uses.
Case without_unused_inputs(Case from);

}  // namespace sfjit::fuzz
