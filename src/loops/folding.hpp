// The rules that Graph applies to each new node.
#pragma once

#include "loops/graph.hpp"

namespace sfjit::loops {

bool is_commutative(Op op);
/// Puts the operands of a commutative op in one order: by id, with a constant last.
bool should_swap(Expr a, Expr b);

/// The range of a node's result before it wraps, from those of its operands.
Interval exact_range(const Node& node);

/// A simpler node with the same value, or null.
Expr simplified(Graph& graph, const Node& node);

/// Of the ops that offsets are made of. Nothing for any other.
std::optional<std::int64_t> evaluate(Op op, std::int64_t a, std::int64_t b, std::int64_t c);

}  // namespace sfjit::loops
