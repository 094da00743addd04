#pragma once

#include "loops/function.hpp"

namespace sfjit::passes {

/// Writes out the trips of the short loops in a nest's body, so that neighbouring trips can share
/// their loads and pair their products.
loops::Block unroll_short_loops(loops::Graph& graph, loops::Block body);

}  // namespace sfjit::passes
