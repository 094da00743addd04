// The domain of a real launch: it computes what the oracle does, and keeps for each op the range of
// its results, its events and its wraps.
#pragma once

#include <map>
#include <optional>

#include "domains/step.hpp"
#include "domains/walker.hpp"

namespace sfjit::domains {

/// How often an op met an event, and the first output that did.
struct Occurrence {
  std::uint64_t count = 0;
  std::uint64_t order = 0;  // among the first occurrences of all ops
  std::int64_t program = 0, lane = 0;
  std::array<std::int64_t, 3> operands{};  // of the first step that raised anything
  std::int64_t result = 0;
};

/// Of an op's live outputs.
struct ExactTally {
  Interval results = no_values;
  Interval unbounded = no_values;         // before clamping or wrapping, at each step of a chain
  std::map<unsigned, Occurrence> events;  // by their bits, with wraps

  std::uint64_t count(unsigned event) const {
    return events.contains(event) ? events.at(event).count : 0;
  }
};

class Exact {
 public:
  using Lane = std::int64_t;

  /// It writes to the launch's buffers, and stops at a fault or at one of the events `fatal`.
  Exact(const ir::Kernel& kernel, const ir::Invocation& launch, unsigned fatal = 0)
      : kernel_(kernel), launch_(launch), fatal_(fatal), tallies_(kernel.ops.size()) {}

  const std::vector<ExactTally>& tallies() const { return tallies_; }
  const std::optional<ir::Trap>& trap() const { return trap_; }

  static Lane known(std::int64_t number) { return number; }
  Lane source(ir::ValueId id) const;
  static Lane apply(ir::Opcode opcode, ir::DType type, Lane a, Lane b, Lane c) {
    return exact_step(opcode, type, a, b, c).result;
  }

  void start_program(std::int64_t index);
  static void run_loop(const Loop<Lane>& loop) { loop.run(loop.lower, loop.upper, known); }
  bool has_stopped() const { return has_stopped_; }

  void check_divisor(ir::ValueId id, Lane divisor) {
    if (divisor == 0) raise_fault(id, 0);
  }
  void check_offset(ir::ValueId id, Lane offset, Lane live) {
    if (live != 0 && (offset < 0 || offset >= memory_size(kernel_, kernel_[id], launch_)))
      raise_fault(id, offset);
  }

  void open(ir::ValueId id, std::int64_t lane, Lane live) {
    output_ = {&kernel_[id], live != 0 ? &tallies_[id] : nullptr, lane};
  }
  Lane load(Lane offset, Lane other);
  Lane store(Lane offset, Lane value);
  Lane step(ir::Opcode opcode, Lane a, Lane b, Lane c) {
    return note(exact_step(opcode, output_.op->type.dtype, a, b, c), {a, b, c});
  }
  void close(Lane result) {
    if (!output_.tally) return;
    widen(output_.tally->results, result);
    if (output_.events != 0) count_events(result);
  }

 private:
  struct Output {
    const ir::Op* op = nullptr;
    ExactTally* tally = nullptr;  // none for a dead lane
    std::int64_t lane = 0;
    unsigned events = 0;
  };

  Lane note(const Step& step, const std::array<Lane, 3>& operands) {
    if (!output_.tally) return step.result;
    widen(output_.tally->unbounded, step.unbounded);
    if (step.events != 0 && output_.events == 0) first_offender_ = operands;
    output_.events |= step.events;
    return step.result;
  }
  void count_events(Lane result);
  void raise_fault(ir::ValueId id, std::int64_t offset);

  const ir::Kernel& kernel_;
  const ir::Invocation launch_;
  const unsigned fatal_;
  std::vector<ExactTally> tallies_;
  std::vector<std::vector<Lane>> shared_;
  std::int64_t program_ = 0;
  Output output_;
  std::array<Lane, 3> first_offender_{};
  std::uint64_t first_occurrences_ = 0;
  std::optional<ir::Trap> trap_;
  bool has_stopped_ = false;
};

/// Runs the first so many programs, on the launch's own buffers.
Exact run_exactly(const ir::Kernel& kernel, const ir::Invocation& launch, std::int64_t programs,
                  unsigned fatal = 0);

/// An element of a buffer as a load gives it.
inline std::int64_t loaded_element(ElementType type, const void* data, std::int64_t at) {
  const std::int64_t element = read_element(type, data, at);
  return type == ElementType::sf16 ? std::max<std::int64_t>(element, -sf::max_code) : element;
}

}  // namespace sfjit::domains
