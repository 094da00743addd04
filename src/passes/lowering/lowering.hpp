// From SF IR to the loop IR, one op at a time. lower.cpp says why it is safe.
#pragma once

#include "analysis/accumulation.hpp"
#include "analysis/induction.hpp"
#include "loops/reads.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {

using loops::Expr;

/// One lane of an elementwise op: its value, and a Count for each event that it may raise.
struct LaneResult {
  Expr value;
  loops::Block counts;
};

LaneResult lower_lane(loops::Graph& graph, const ir::Op& op, const std::array<Expr, 3>& operands,
                      Expr live);

/// A range for each parameter. One that only feeds offsets, masks and loops' bounds is taken to be
/// far from wrapping.
std::vector<Interval> assumed_parameters(const ir::Kernel& kernel, loops::Version version);

class Lowering {
 public:
  Lowering(const ir::Kernel& original, const Rerolled& rerolled, loops::Function& function);

  void run();

 private:
  // lower.cpp
  void declare_memories();
  /// Returns the last op that it took.
  ir::ValueId lower_op(ir::ValueId id);
  Expr source(const ir::Op& op);
  Expr reshaped(Expr value, const ir::Shape& from, const ir::Shape& to);
  Expr moved(const ir::Op& op, Expr value, const std::array<int, 3>& targets);
  void elementwise(ir::ValueId id);
  void check_divisor(ir::ValueId id);
  void define(ir::ValueId id, Expr value);
  /// A read of a new tile that holds the value, after `first`.
  Expr materialize(Expr value, const ir::Shape& shape, loops::Block first = {});
  /// Materializes the values that still read what a store may overwrite, or any memory if none is
  /// given.
  void flush_reads(ir::ValueId now, std::optional<loops::MemoryId> stored);

  // lower_memory.cpp
  void access(ir::ValueId id);
  loops::MemoryId memory_of(const ir::Op& access) const;
  void store(const loops::Check& access, Expr value, ElementType element);
  /// What the live lanes find, at offsets that depend on data.
  Expr look_up(const loops::Check& access);
  /// A new tile that holds a value once for each lane along which it changes.
  loops::View spilled(Expr value, const ir::Shape& shape);

  // lower_reductions.cpp
  void reduction(ir::ValueId id);
  Expr reduce(loops::Op op, Expr value, const ir::Shape& shape, const ir::Shape& kept,
              ir::ValueId origin = ir::no_value);
  void ordered_sum(ir::ValueId id);
  void scan(ir::ValueId id);
  void dot(ir::ValueId id);
  loops::View view_of(Expr value, const ir::Shape& shape);
  Expr any_lane(ir::ValueId predicate);

  // lower_sums.cpp
  Expr fold(loops::Op op, Expr sum, Expr index, Expr count, const Interval& range,
            ir::ValueId origin);
  /// A value of `shape`, without the axes in `reduced`, in the lanes of a reduction's result.
  Expr fold_axes(ir::ValueId id, Expr value, const ir::Shape& shape, unsigned reduced);
  void int_dot(ir::ValueId id);
  /// A carry's last value, from what stands for it before and after one trip.
  Expr fold_loop(const loops::Loop& loop, ir::ValueId carry, Expr before, Expr after,
                 loops::MemoryId first_tile);
  bool stays_folded(ir::ValueId id, Expr value) const;
  /// The value, with reads of new tiles in place of its folds.
  Expr contract(Expr value, const ir::Shape& shape);

  // lower_loops.cpp
  ir::ValueId loop(ir::ValueId head);
  void lower_invariants(ir::ValueId head, ir::ValueId end);
  std::optional<Expr> induction_step(ir::ValueId carry);

  Expr input(const ir::Op& op, int at) const { return values_[op.inputs[at]]; }
  const ir::Shape& shape_of(ir::ValueId id) const { return kernel_[id].type.shape; }
  Expr predicate(const ir::Op& op) {
    return op.predicate == ir::no_value ? graph_.truth(true) : values_[op.predicate];
  }
  Expr fault_op(ir::ValueId id) const { return values_[fault_ops_[id]]; }
  /// Tiles hold bools as 0 and 1.
  Expr to_stored(Expr value);
  Expr from_stored(Expr stored, bool is_bool);

  const ir::Kernel& kernel_;
  const std::vector<ir::ValueId>& origins_;
  const std::vector<ir::ValueId>& fault_ops_;
  const std::int64_t own_tables_;
  loops::Function& function_;
  loops::Graph& graph_;
  const std::vector<Interval> parameters_, intervals_;
  const std::vector<ir::ValueId> last_uses_;
  const analysis::Accumulators accumulators_;
  const analysis::Accumulations accumulations_;
  const std::map<ir::ValueId, sf::Counters> costs_;

  loops::Block* out_;
  std::vector<Expr> values_;  // each as a function of its lanes
  std::vector<loops::MemoryId> buffers_, shared_, tables_;
  std::vector<ir::ValueId> unread_;  // values that hold reads of buffers or shared memory
};

}  // namespace sfjit::passes
