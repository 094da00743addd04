// The buffers of a proof, which several launches may share.
#pragma once

#include "domains/bounded_memory.hpp"
#include "ir/regions.hpp"

namespace sfjit::domains {

/// The first symbols are those of the inputs: one for each scalar parameter, and then one for each
/// element of each region.
class BoundedBuffers {
 public:
  /// Each element starts as what it holds.
  explicit BoundedBuffers(ir::Regions regions);

  /// Where two ranges are given for an element, it lies within both.
  void set_range(const ir::Region& elements, const Span& range);

  const ir::Regions& regions() const { return regions_; }
  BoundedMemory& operator[](std::size_t region) { return memories_[region]; }
  static Symbol symbol_of_scalar(std::size_t parameter) { return parameter + 1; }
  Symbol symbol_at(const void* element) const;

  Symbol last_symbol = limits::kernel_parameters;

 private:
  ir::Regions regions_;
  std::vector<BoundedMemory> memories_;
  std::vector<Symbol> first_symbols_;
};

}  // namespace sfjit::domains
