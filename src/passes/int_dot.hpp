// A sum of products of two 16-bit values, as a call of a helper that multiplies and adds in pairs.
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
  /// If it is given, the sum runs this far along its axis, whatever the shape says.
  Expr depth = nullptr;
};

/// The sums lie in `narrow` if they all fit 32 bits with room to spare, and otherwise in `wide`.
struct Sums {
  loops::MemoryId wide, narrow;
  Expr are_narrow;
};

/// Appends the statements that compute the sums, unless no helper suits them.
std::optional<Sums> call_int_dot(loops::Function& function, const SumOfProducts& sum,
                                 ir::ValueId origin, loops::Block& out);

}  // namespace sfjit::passes
