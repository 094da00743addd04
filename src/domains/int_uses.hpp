// What a kernel goes on to do with each int. That, and not the op itself, tells whether a `>>`
// scales a signal or picks an index.
#pragma once

#include <map>
#include <set>

#include "domains/cuts.hpp"

namespace sfjit::domains {

/// The members of a set of uses. But for the last three, each holds through further arithmetic.
enum Use : std::uint16_t {
  as_index = 1 << 0,      // an offset or a shift's count
  toward_index = 1 << 1,  // the same, perhaps after a quotient
  as_data = 1 << 2,       // stored, or made sf16
  as_sf16 = 1 << 3,
  as_factor = 1 << 4,  // of a product with something that varies
  in_comparison = 1 << 5,
  in_branch = 1 << 6,     // a comparison that chooses between formulas, as for a quadrant
  in_dividend = 1 << 7,   // as a term of one whose quotient is data
  as_bits = 1 << 8,       // masked, but not for a fraction
  as_position = 1 << 9,   // cut into an index and a fraction that is a factor
  as_multiple = 1 << 10,  // masked, and then divided: (i & -256) >> 8
};

class IntUses {
 public:
  IntUses(const ir::Kernel& kernel, const IntValues& values, std::span<const Cut> cuts);

  /// Whether the value has any of them, in any of the places where it is computed.
  bool has(ir::ValueId id, unsigned uses) const { return (uses_[values_.number(id)] & uses) != 0; }
  /// Whether it is a remainder whose quotient is an index.
  bool is_fraction(ir::ValueId id) const;
  /// Whether a remainder only goes into a later dividend, as in a filter with error feedback.
  bool is_fed_back(ir::ValueId remainder) const;

 private:
  /// Runs `rule(id)` over the ops, last to first, until no use is new.
  template <class Rule>
  void spread(Rule rule);
  void add(ir::ValueId id, unsigned uses);
  /// Gives the op's own `uses` to the ints that it computes with.
  void pass_back(ir::ValueId id, unsigned uses);
  void find_indices(ir::ValueId id);
  void find_data(ir::ValueId id);
  void find_factors(ir::ValueId id);
  void find_comparisons(ir::ValueId id);
  void find_masking(ir::ValueId id);

  const ir::Kernel& kernel_;
  const IntValues& values_;
  const std::span<const Cut> cuts_;
  std::vector<unsigned> uses_;                                 // by value number
  std::vector<std::vector<ir::ValueId>> users_;                // likewise
  std::set<std::pair<ir::ValueId, double>> index_cuts_;        // the root and the weight of each
  std::map<ir::ValueId, std::vector<Samples>> data_divisors_;  // by dividend
  /// What is stored there may come back in a dividend. Whether it is a shared tile, and its index.
  std::set<std::pair<bool, std::int64_t>> fed_back_memory_;
  bool has_grown_ = false;
};

}  // namespace sfjit::domains
