// A `read` is a load written as a node, so that it can be moved and reindexed like any other. It
// stands for memory as it is now, and must become a Load before anything is stored there.
#pragma once

#include "loops/walk.hpp"

namespace sfjit::loops {

Expr make_read(Function& function, const Access& access, Expr other);
/// An unmasked one.
Expr make_read(Function& function, MemoryId memory, Expr offset);
Access access_of(Expr read);
std::vector<Expr> reads_under(std::span<const Expr> roots);
/// A term of one contraction, in the indices of another that has the same counts.
Expr renamed(Graph& graph, Expr term, const Contraction& from, const Contraction& to);

/// Appends statements that hold reads to `out`, each after Loads for them. With more than one lane
/// they go into a nest.
void append_nest(Function& function, const ir::Shape& shape, Block statements, Block& out);
/// Loads the reads of a scalar, and returns it without them.
Expr pin_reads(Function& function, Expr scalar, Block& out);

/// A new tile that holds an integer for each lane of a shape.
MemoryId spill(Function& function, Expr value, const ir::Shape& shape, Block& out);

/// Strips `max(load, -32767)`, which helpers apply themselves.
Expr without_canonicalizing(Expr value);

}  // namespace sfjit::loops
