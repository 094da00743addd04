// The nodes of the loop IR as C expressions.
#pragma once

#include <string>

#include "loops/function.hpp"

namespace sfjit::emit {

std::string c_type(loops::Type type);
std::string c_constant(std::int64_t value, loops::Type type);

/// The op of a node that is no leaf, on its operands' names.
std::string c_expression(const loops::Graph& graph, loops::Expr node,
                         const std::array<std::string, 3>& operands);

}  // namespace sfjit::emit
