// A contraction as signed products of operands, with what is known of how each lies in memory.
#pragma once

#include "passes/contractions/known_operand.hpp"
#include "passes/contractions/products.hpp"
#include "passes/contractions/staging.hpp"

namespace sfjit::passes::contractions {

/// The low 16 bits of this many terms still add up within 32 bits.
inline constexpr std::int64_t most_terms = 1 << 14;

/// One read. Along a regular axis its offset moves by distances that are known while compiling.
struct Stream {
  Expr read;
  AxisSet irregular = 0;
  std::array<std::int64_t, most_axes> strides{};
  /// An irregular axis's distances, if they are known. They serve a block that spans the axis.
  std::array<std::vector<std::int64_t>, most_axes> tables{};
  /// The scalar instructions that an offset takes beyond an addition, in each step and each block.
  int step_ops = 0, block_ops = 0;
  bool has_margin = false;  // whether loads may pass its ends
};

/// An operand, as lane-by-lane ops on streams.
struct Source {
  Expr value;
  std::vector<Stream> streams;
  int ops = 0;
};

struct Operand {
  Expr value;
  AxisSet axes;
  std::optional<Source> in_place;
  Staging staging;
  Source staged;
  std::optional<KnownOperand> known;
  /// If it is not null, what is prepared of the operand serves every program with the same key.
  Expr key = nullptr;
  /// How many runs of the contraction that is expected to be.
  double runs = 1;
};

struct Term {
  int sum;
  int a, b;  // operands; a term that is no product has no b
  bool is_subtracted;

  static constexpr int none = -1;
};

struct Sum {
  loops::Op op;
  Interval range;
  ir::ValueId origin;
  /// Of a least or a greatest: the lower limit that its terms had, which its result gets instead.
  Expr floor = nullptr;
  bool is_negated = false;  // its terms have the opposite signs, which takes fewer subtractions
  /// Whether each term fits 32 bits and only their sum may not.
  bool may_overflow = false;
};

/// What makes a contraction run more than once in a launch.
struct Repeats {
  unsigned programs = 0;  // a bit for each axis of the grid
  bool trips = false;
};

struct Problem {
  Problem(loops::Function& function, Space own_space,
          std::span<const loops::Contraction::Sum> given, const Repeats& repeats);
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  const Space space;
  std::vector<Sum> sums;
  std::vector<Term> terms;
  std::vector<Operand> operands;
  /// The neighbouring products that one instruction adds up: 2 or 1.
  int pair = 1;

  bool may_overflow() const { return std::ranges::any_of(sums, &Sum::may_overflow); }
  /// Whether packing it costs a launch nothing. Its steps must be known too.
  bool packs_while_compiling(const Operand& operand) const {
    return operand.known && space.is_fixed(operand.axes & space.summed_axes());
  }
  /// How many terms of the launch each element of an operand is expected to be in.
  double reuse(const Operand& operand) const {
    return operand.runs * static_cast<double>(space.points(space.all())) /
           static_cast<double>(operand.staging.size());
  }
};

}  // namespace sfjit::passes::contractions
