// The domain of a proof: each lane holds the bounds of its value over all data within the ranges.
// Every program and trip is run, so indices and given data are known exactly, and a sum of inputs
// with given weights gets its true bound.
#pragma once

#include <optional>

#include "domains/bounded_buffers.hpp"
#include "domains/walker.hpp"

namespace sfjit::domains {

/// By parameter: the codes or ints that each element, or the scalar, may be.
using Ranges = std::vector<std::optional<Span>>;

/// An output that may meet a hazard, and the value to move so that it does.
struct Suspect {
  double excess = 0;  // how far the bounds pass the limit
  std::int64_t program = 0;
  std::optional<std::int64_t>
      lane;  // none for a fault, which is looked for before a lane is opened
  Symbol symbol = 0;
  bool is_upward = true;
};

/// Of an op's outputs that may be live.
struct ProofTally {
  Interval unbounded = no_values;  // before clamping or wrapping, at each step of a chain
  unsigned hazards = 0;
  std::uint64_t order = 0;  // among the ops that have any
  Suspect worst;
};

class Prover {
 public:
  using Lane = Bounds;

  /// It only reads the launch's buffers.
  Prover(const ir::Kernel& kernel, const ir::Invocation& launch, const Ranges& ranges);
  /// For one of several launches on the same buffers, which have their ranges already.
  Prover(const ir::Kernel& kernel, const ir::Invocation& launch, const Ranges& ranges,
         std::shared_ptr<BoundedBuffers> buffers);

  const std::vector<ProofTally>& tallies() const { return tallies_; }

  static Lane known(std::int64_t number) { return Bounds::known(number); }
  Lane source(ir::ValueId id) const;
  Lane apply(ir::Opcode opcode, ir::DType type, const Lane& a, const Lane& b, const Lane& c);

  void start_program(std::int64_t index);
  void run_loop(const Loop<Lane>& loop);
  /// It stops at a fault that no data can avoid.
  bool has_stopped() const { return has_stopped_; }

  void check_divisor(ir::ValueId id, const Lane& divisor);
  void check_offset(ir::ValueId id, const Lane& offset, const Lane& live);

  /// `live` stays until the output is closed.
  void open(ir::ValueId id, std::int64_t lane, const Lane& live) {
    id_ = id;
    lane_ = lane;
    type_ = kernel_[id].type.dtype;
    live_ = &live;
  }
  Lane load(const Lane& offset, const Lane& other);
  Lane store(const Lane& offset, const Lane& value);
  [[gnu::always_inline]] Lane step(ir::Opcode opcode, const Lane& a, const Lane& b, const Lane& c) {
    if (opcode == ir::Opcode::to_code && a.range.within(tallied_[id_])) return a;
    const std::optional<Span> range = quick_estimate(opcode, type_, a, b, c);
    if (!range || !range->within(tallied_[id_])) return tallied_step(opcode, a, b, c);
    return fresh(type_ == ir::DType::sf16 ? range->clamped({-sf::max_code, sf::max_code}) : *range);
  }
  void close(const Lane&) {}

 protected:
  /// Of an input.
  Symbol symbol_of(std::size_t parameter, std::int64_t element) const;
  /// A step that also reports a suspect which is no worse than the op's earlier ones. `bound` is
  /// known to hold its result, before that is clamped.
  Lane tallied_step(ir::Opcode opcode, const Lane& a, const Lane& b, const Lane& c,
                    const Interval& bound = any_value);

  const ir::Kernel& kernel_;
  const ir::Invocation launch_;
  const Ranges& ranges_;

  // Of the open output.
  ir::ValueId id_ = 0;
  std::int64_t lane_ = 0;
  ir::DType type_ = ir::DType::none;
  const Bounds* live_ = nullptr;
  Suspect latest_;  // of any op

 private:
  /// The part of some memory that an access may reach.
  struct Window {
    BoundedMemory* memory = nullptr;
    std::int64_t start = 0, size = 0;
    Span elements;  // the values that they can hold
  };

  Window window_of(const ir::Op& access);
  /// Within the memory, for a lane that is live and does not fault.
  Span reached_by(const Lane& offset) const;
  Lane fresh(const Span& range) { return {range, range.is_point() ? 0 : ++last_symbol_}; }
  Lane result_of(const Interval& unbounded, ir::DType type);
  void tally(const Estimate& bounds, const Lane& a, const Lane& b, const Lane& result);
  /// For a value that must lie within the limits, or else meets the hazard.
  void hold_to(const Interval& limits, unsigned hazard, const Interval& value, Symbol symbol);
  void suspect(unsigned hazards, double excess, Symbol symbol, bool is_upward);

  void run_doubtful_trip(const Loop<Lane>& loop, std::int64_t index, double done, double trips);
  void run_any_trips(const Loop<Lane>& loop);

  const std::shared_ptr<BoundedBuffers> buffers_;
  std::vector<BoundedMemory> shared_, tables_;
  std::vector<Window> windows_;  // by op
  std::vector<ProofTally> tallies_;
  /// By op: results that its tally already has, with their hazards.
  std::vector<Span> tallied_;
  Symbol& last_symbol_ = buffers_->last_symbol;
  std::uint64_t ops_in_doubt_ = 0;
  std::int64_t program_ = 0;
  /// The product, over the loops under way, of the trips that depend on the data.
  std::int64_t doubtful_trips_ = 1;
  int doubtful_depth_ = 0;  // how many of the trips under way may not happen
  bool has_stopped_ = false;
};

std::vector<ProofTally> prove(const ir::Kernel& kernel, const ir::Invocation& launch,
                              const Ranges& ranges, const sf::Progress& progress = {});

}  // namespace sfjit::domains
