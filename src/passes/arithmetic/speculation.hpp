// Runs a loop's trips in a faster form for as long as a test allows, and the rest as they were.
#pragma once

#include "loops/function.hpp"

namespace sfjit::passes {

/// Whether the magnitude of any lane of some values passes a limit, which is one less than a power
/// of two. The values have one type.
loops::Expr any_beyond(loops::Graph& graph, std::span<const loops::Expr> values, loops::Expr limit);

/// Makes `first` end where `is_beyond` holds, which it tests after `position` statements. Those
/// must have no effect. Its last carry then gives the index of the first trip that is left.
void add_break(loops::Graph& graph, loops::Loop& first, std::ptrdiff_t position,
               loops::Expr is_beyond);

}  // namespace sfjit::passes
