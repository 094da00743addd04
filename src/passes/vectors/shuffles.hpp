// Shuffles of more than two vectors, and what a shuffle costs.
#pragma once

#include "loops/graph.hpp"
#include "loops/target.hpp"

namespace sfjit::passes {

/// Each lane from one of several vectors of one type, whose lanes `pattern` numbers end to end.
loops::Expr pick(loops::Graph& graph, std::span<const loops::Expr> sources,
                 const loops::Graph::Pattern& pattern);

/// For a shuffle of two vectors that are as long as its pattern.
double shuffle_cost(const loops::Target& target, loops::Element element,
                    std::span<const std::int8_t> pattern);

}  // namespace sfjit::passes
