// How a contraction is to run. The planner chooses one of these, and the traversal writes it.
#pragma once

#include "passes/contractions/known_operand.hpp"
#include "passes/contractions/products.hpp"
#include "passes/dots/dots.hpp"

namespace sfjit::passes::dots {

enum class Method : std::uint8_t {
  scalars,    // one term at a time, for a block of outputs
  dots,       // the same, with `dot_lanes()` terms of the run in each multiply-add
  reduction,  // the run is a loop that `vectorize` takes, for one output
  lanes,      // a nest, with one output in each lane of 16 or 32 bits
};

enum class Supply : std::uint8_t {
  in_place,
  table,   // laid out while compiling
  staged,  // copied to the scratch, each element once
  packed,  // likewise, but once for each window that has it
};

struct Term : contractions::Product {
  int sum;
};

struct Plan {
  struct Operand {
    Expr value;
    Supply supply;
    const contractions::KnownOperand* known;
  };

  Method method = Method::scalars;
  std::vector<Term> terms{};
  /// The innermost summed axes, outermost first. They are taken as one.
  std::vector<int> run{};
  /// By output axis: how many share one copy of an operand, and how many share its loads.
  std::array<int, limits::rank> chunk{}, block{1, 1, 1};
  /// How far apart a block's outputs lie. A filter's share their inputs at `dot_lanes()`.
  int spacing = 1;
  std::vector<Operand> operands{};  // any other is read in place
  /// The most multiply-adds that are written out with no loop.
  int most_unrolled = 0;
  /// Whether the epilogue runs after each chunk, as a nest of its own.
  bool hands_over = false;
  /// A test has shown that each sum lies within `narrow_sum`.
  bool is_bounded = false;
  double cost = 0;  // in instructions, roughly

  /// How the variables vary that a block defines.
  unsigned varies() const { return method == Method::lanes ? unsigned{loops::by_lane} : 0U; }
  int block_size() const { return block[0] * block[1] * block[2]; }
};

/// The terms of all the sums, as they are or with factors of 16 bits.
std::vector<Term> terms_of(loops::Graph& graph, const Task& task, bool is_narrowed);

/// The smallest code: a loop for each axis.
Plan plain_plan(loops::Graph& graph, const Task& task);

/// A sum takes one accumulator of 32 bits, or else one of 64 for each sign.
std::ptrdiff_t registers_for(const loops::Contraction::Sum& sum, int number,
                             std::span<const Term> terms);

/// As a real, since an int may not hold it.
double points_of(const contractions::Space& space, contractions::AxisSet axes);

}  // namespace sfjit::passes::dots
