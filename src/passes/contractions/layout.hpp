// Which point of a block each lane of each accumulator works on.
#pragma once

#include "passes/contractions/assembly.hpp"

namespace sfjit::passes::contractions {

/// How a run of outputs is dealt out to two accumulators.
enum class Deal : std::uint8_t {
  in_order,
  by_parity,  // a window's pairs of taps then lie side by side for each
  by_halves,  // as x86 interleaves two rows
};

/// A block's outputs are counted off along `order`, and the count is cut into accumulators. Each
/// output takes `spread` lanes of one, and each lane adds `pair` products in a step. All those
/// products are neighbours along `summed`.
struct Layout {
  int lanes;  // of an operand's vector
  int pair, spread, summed;
  int spread_stride = 1;   // between the lanes of one output
  std::vector<int> order;  // the output axes, innermost first
  int joined = 0;          // so many of those end without starting a new accumulator
  bool is_padded = false;  // and count as a power of two
  Deal deal = Deal::in_order;
  Point block{};

  int accumulator_lanes() const { return lanes / pair; }
  int outputs_in_a_vector() const { return accumulator_lanes() / spread; }
  /// The outputs that fill a whole number of accumulators.
  int group() const { return outputs_in_a_vector() * (deal == Deal::in_order ? 1 : 2); }
  /// The indices of the summed axis that a step takes.
  int step() const { return pair * spread; }

  /// What one index of each of the first `count` axes of `order` adds up to in the count.
  int pitch(int count) const;
  /// For each lane of an operand's vectors, one vector for each accumulator.
  Lanes points() const;
  /// The same points, without those beyond the first `count` indices of the step.
  Lanes first_indices(Lanes points, int count) const;
  /// The axes that the block covers from end to end.
  AxisSet spanned(const Space& space) const;
};

/// The elements of a step that differ for an operand, in the order in which they are packed.
struct Packing {
  Packing(const Layout& layout, const Lanes& all, AxisSet axes);

  int period;              // each vector repeats after so many lanes
  Lanes points;            // one period of each different vector, in whole vectors
  int size;                // how many of those are stored
  std::vector<int> slots;  // by accumulator: which period is its own
};

}  // namespace sfjit::passes::contractions
