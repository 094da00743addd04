#include "test/planted/unsound_rules.hpp"

namespace test {
namespace {

using namespace sfjit;
using domains::Bounds;
using domains::Prover;
using domains::Span;
using ir::Opcode;

/// The ways in which the prover is deceived. Each changes what one of its rules is given.
struct Lies {
  void (*operands)(Opcode opcode, Bounds& a, Bounds& b, Bounds& c) = nullptr;
  void (*result)(Opcode opcode, Bounds& result) = nullptr;
  void (*liveness)(const ir::Op& op, Bounds& live) = nullptr;
  void (*divisor)(Bounds&) = nullptr;
  void (*checked_offset)(Bounds&) = nullptr;
  void (*loaded_offset)(Bounds&) = nullptr;
  void (*stored_offset)(Bounds&) = nullptr;
  void (*stored_value)(Bounds&) = nullptr;
  void (*upper_bound)(Bounds&) = nullptr;
};

class Deceived : public Prover {
 public:
  Deceived(const ir::Kernel& kernel, const ir::Invocation& launch, const domains::Ranges& ranges,
           const Lies& lies)
      : Prover(kernel, launch, ranges), lies_(lies) {}

  void run_loop(domains::Loop<Bounds> loop) {
    loop.upper = told(lies_.upper_bound, loop.upper);
    Prover::run_loop(loop);
  }
  void check_divisor(ir::ValueId id, const Bounds& divisor) {
    Prover::check_divisor(id, told(lies_.divisor, divisor));
  }
  void check_offset(ir::ValueId id, const Bounds& offset, const Bounds& live) {
    Prover::check_offset(id, told(lies_.checked_offset, offset), live);
  }
  void open(ir::ValueId id, std::int64_t lane, const Bounds& live) {
    told_live_ = live;
    if (lies_.liveness && !live.is_known()) lies_.liveness(kernel_[id], told_live_);
    Prover::open(id, lane, told_live_);
  }
  Bounds load(const Bounds& offset, const Bounds& other) {
    return Prover::load(told(lies_.loaded_offset, offset), other);
  }
  Bounds store(const Bounds& offset, const Bounds& value) {
    return Prover::store(told(lies_.stored_offset, offset), told(lies_.stored_value, value));
  }
  Bounds step(Opcode opcode, Bounds a, Bounds b, Bounds c) {
    if (lies_.operands) lies_.operands(opcode, a, b, c);
    Bounds result = Prover::step(opcode, a, b, c);
    if (lies_.result && !result.is_known()) lies_.result(opcode, result);
    return result;
  }

 private:
  /// What is known exactly stays so: only a rule for ranges is to be wrong.
  static Bounds told(void (*lie)(Bounds&), Bounds value) {
    if (lie && !value.is_known()) lie(value);
    return value;
  }

  const Lies lies_;
  Bounds told_live_;
};

fuzz::Prove deceived_by(const Lies& lies) {
  return [lies](const ir::Kernel& kernel, const ir::Invocation& launch,
                const domains::Ranges& ranges) {
    Deceived prover(kernel, launch, ranges, lies);
    domains::Walker(kernel, launch, prover).run();
    return prover.tallies();
  };
}

void keep_low(Bounds& value) { value = Bounds::known(value.range.low); }
void keep_high(Bounds& value) { value = Bounds::known(value.range.high); }
void drop_highest(Bounds& value) { value.range.high -= value.is_known() ? 0 : 1; }
void drop_negatives(Bounds& value) {
  if (value.range.high > 0) value.range.low = std::max<std::int64_t>(value.range.low, 1);
}

/// Lies to one op about one of its operands.
template <Opcode Deceive, int Operand, void (*lie)(Bounds&)>
void about(Opcode opcode, Bounds& a, Bounds& b, Bounds& c) {
  if (opcode == Deceive) lie(*std::array{&a, &b, &c}[Operand]);
}

void every_product_a_square(Opcode opcode, Bounds& a, Bounds& b, Bounds&) {
  if (opcode == Opcode::mul && !a.is_known() && !b.is_known()) b.symbol = a.symbol;
}

void swap_answers(Opcode opcode, Bounds& result) {
  if (ir::is_comparison(opcode)) std::swap(result.if_true, result.if_false);
}

void no_wrapping(Opcode, Bounds& result) {
  if (result.range == Span()) result.range.low = 0;
}

void stores_are_certain(const ir::Op& op, Bounds& live) {
  if (op.is_store()) keep_high(live);
}

void loads_are_certain(const ir::Op& op, Bounds& live) {
  if (op.is_load()) keep_high(live);
}

void doubtful_lanes_are_dead(const ir::Op& op, Bounds& live) {
  if (op.is(ir::OpClass::elementwise)) keep_low(live);
}

}  // namespace

std::span<const UnsoundRule> unsound_rules() {
  static const auto rules = std::to_array<UnsoundRule>({
      {"sum-off-by-one", deceived_by({.operands = about<Opcode::add, 0, drop_highest>})},
      {"difference-of-highs", deceived_by({.operands = about<Opcode::sub, 1, keep_high>})},
      {"product-of-two-corners", deceived_by({.operands = about<Opcode::mul, 1, keep_high>})},
      {"every-product-a-square", deceived_by({.operands = every_product_a_square})},
      {"fma-of-two-corners", deceived_by({.operands = about<Opcode::fma, 0, keep_low>})},
      {"positive-divisor", deceived_by({.operands = about<Opcode::div, 1, drop_negatives>})},
      {"positive-root", deceived_by({.operands = about<Opcode::sqrt, 0, drop_negatives>})},
      {"least-modulus", deceived_by({.operands = about<Opcode::mod, 1, keep_low>})},
      {"shortest-shift", deceived_by({.operands = about<Opcode::shl, 1, keep_low>})},
      {"where-takes-one-side", deceived_by({.operands = about<Opcode::where, 0, keep_high>})},
      {"swapped-answers", deceived_by({.result = swap_answers})},
      {"wrap-stays-positive", deceived_by({.result = no_wrapping})},
      {"store-is-certain", deceived_by({.liveness = stores_are_certain})},
      {"load-forgets-other", deceived_by({.liveness = loads_are_certain})},
      {"doubtful-lane-is-dead", deceived_by({.liveness = doubtful_lanes_are_dead})},
      {"divisor-is-never-zero", deceived_by({.divisor = drop_negatives})},
      {"offset-is-never-negative", deceived_by({.checked_offset = drop_negatives})},
      {"gather-reads-one", deceived_by({.loaded_offset = keep_low})},
      {"scatter-writes-one", deceived_by({.stored_offset = keep_low})},
      {"store-off-by-one", deceived_by({.stored_value = drop_highest})},
      {"fewest-trips", deceived_by({.upper_bound = keep_low})},
      {"most-trips", deceived_by({.upper_bound = keep_high})},
  });
  return rules;
}

}  // namespace test
