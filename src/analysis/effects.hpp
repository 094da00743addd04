// Which lanes of a nest can be left out.
#pragma once

#include "loops/function.hpp"

namespace sfjit::analysis {

/// The conditions without which a lane stores nothing, counts nothing and changes no reduction, in
/// order of id. All are known before the nest. With a reduction, they limit only reduced axes.
std::vector<loops::Expr> conditions_of_effects(loops::Graph& graph, const loops::Nest& nest);

}  // namespace sfjit::analysis
