// Whether accesses of one nest can meet in an element from different lanes.
#pragma once

#include <optional>

#include "loops/function.hpp"

namespace sfjit::analysis {

using loops::Expr;

/// An access, with what dependence needs to know of its statement.
struct Reference {
  loops::Access access;
  bool writes;
  bool is_in_loop;             // in one that lies within the nest
  bool is_contracted = false;  // so that it may be made at any time during the nest
};

/// All the accesses in a statement, at any depth, in order.
std::vector<Reference> references(const loops::Statement& statement);

/// The condition that two buffers do not overlap.
Expr are_apart(loops::Function& function, loops::MemoryId a, loops::MemoryId b);

/// A condition under which no program changes a memory.
Expr is_never_stored(loops::Function& function, loops::MemoryId memory);

/// A condition under which no two live lanes of an access have the same offset. It is false if
/// there is none that a guard could test.
Expr distinct_offsets(loops::Graph& graph, Expr offset, std::span<const Expr> conditions,
                      const ir::Shape& shape);

/// A condition under which running both accesses one vector at a time, in row-major order, has the
/// effect of running all of `first` and then all of `second`. Likewise false if there is none.
Expr can_interleave(loops::Function& function, const Reference& first, const Reference& second,
                    const ir::Shape& shape);

/// A condition under which the lanes of a nest may run in any order, and not only in row-major
/// order.
Expr can_reorder(loops::Function& function, const loops::Nest& nest);
/// Whether they always may.
bool is_reorderable(loops::Function& function, const loops::Nest& nest);

}  // namespace sfjit::analysis
