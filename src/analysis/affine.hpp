// Integers of the loop IR as sums of terms. Each identity here holds modulo 2^64, so it holds for
// ints that wrap too.
#pragma once

#include <functional>
#include <optional>

#include "loops/function.hpp"

namespace sfjit::analysis {

using loops::Expr;

/// `base` plus each atom times its coefficient. Only the atoms vary.
struct Affine {
  struct Term {
    Expr atom, coefficient;
  };

  Expr base;
  std::vector<Term> terms;

  /// Null for an atom that is not there.
  Expr coefficient_of(Expr atom) const;
  Expr sum(loops::Graph& graph) const;
};

/// An atom is a node that varies and is no sum or multiple, or one of `whole`.
Affine decompose(loops::Graph& graph, Expr value, const std::function<bool(Expr)>& varies,
                 std::span<const Expr> whole = {});
Affine decompose(loops::Graph& graph, Expr value, unsigned varies,
                 std::span<const Expr> whole = {});

/// The range of `a - b`, once their common terms have cancelled.
Interval difference(loops::Graph& graph, Expr a, Expr b);
std::optional<std::int64_t> constant_difference(loops::Graph& graph, Expr a, Expr b);

/// Memory at `offset`, if that is a base plus a stride for each lane.
std::optional<loops::View> as_view(loops::Graph& graph, loops::MemoryId memory, Expr offset);

/// Where a helper can read a value of 16 bits, if it is an unmasked load at affine offsets.
std::optional<loops::View> view_in_place(loops::Function& function, Expr value);

/// Whether the values depend on two indices only through `ratio * outer + inner`.
bool depend_on_sum(std::span<const Expr> values, Expr outer, std::int64_t ratio, Expr inner);
/// The same, also where each index has a coefficient of its own that is no constant.
bool is_function_of_sum(loops::Graph& graph, Expr value, Expr outer, std::int64_t ratio,
                        Expr inner);

/// `a // divisor`, or `a % divisor`, with the multiples of a positive divisor taken out of it.
/// `(64 * p + k) // 2` is then `32 * p + k // 2`, whose pattern is the same in every program.
Expr divide_terms(loops::Graph& graph, loops::Op op, Expr a, std::int64_t divisor);

/// The positive constant that a quotient or a remainder is taken by, however spelled. Else 0.
std::int64_t constant_divisor(Expr node);

/// Where an offset has both `a // d` and `a % d`, spells the second as `a - a // d * d`. A flat
/// index that is split into a row and a column, and then joined, is then contiguous again.
Expr without_remainders(loops::Graph& graph, Expr offset);

/// An offset as a base, plus a number for each lane that is known while compiling.
struct LaneTable {
  Expr base;
  std::vector<std::int64_t> values;  // in row-major order
};

/// `varies` says which nodes differ between the lanes of `shape`.
std::optional<LaneTable> lane_table(loops::Graph& graph, Expr offset, const ir::Shape& shape,
                                    const std::function<bool(Expr)>& varies);
std::optional<LaneTable> lane_table(loops::Graph& graph, Expr offset, const ir::Shape& shape);

}  // namespace sfjit::analysis
