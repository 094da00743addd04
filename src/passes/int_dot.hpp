// A sum of products, as a call of a helper that multiplies and adds 16-bit values in pairs.
#pragma once

#include "loops/reads.hpp"

namespace sfjit::passes {

using loops::Expr;

/// Its factors are functions of the lanes of a shape, in which loads are reads. One axis is summed
/// over, and the other two are the rows and columns of the result.
struct SumOfProducts {
  ir::Shape shape;
  int summed_axis;
  std::array<Expr, 2> factors;
  /// If it is given, the sum runs only this far along its axis, and the shape says how far it may.
  Expr depth = nullptr;
  /// An sf.dot takes a helper even if it has few rows, or factors that may need more than 16 bits.
  bool is_dot = false;
};

/// Appends the statements that compute the sums, unless no helper suits them, and returns the tile
/// that stands for the sums until `version_sums`. Only nests of the same block may read it.
std::optional<loops::MemoryId> call_int_dot(loops::Function& function, const SumOfProducts& sum,
                                            ir::ValueId origin, loops::Block& out);

}  // namespace sfjit::passes
