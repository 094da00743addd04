// The domain that measures accuracy: beside its exact value, each lane has a twin in real
// arithmetic, which is never rounded or clamped. Twins of sf16 are counted in codes. A lane with
// no certain twin has NaN, which so reaches every figure that depends on it.
#pragma once

#include <cmath>

#include "domains/exact.hpp"
#include "domains/int_roles.hpp"

namespace sfjit::domains {

/// The sums of squares from which a ratio of signal to error follows.
struct Powers {
  double signal = 0, error = 0;

  void add(double exact, double real) {
    signal += real * real;
    error += (exact - real) * (exact - real);
  }
  Powers& operator+=(const Powers& other) {
    signal += other.signal;
    error += other.error;
    return *this;
  }
  /// An error as small as float64's own rounding counts as none.
  double decibels() const {
    constexpr double least_error = 0x1p-96;
    return error <= signal * least_error && std::isfinite(error) ? HUGE_VAL
                                                                 : 10 * std::log10(signal / error);
  }
};

/// Of an op's live outputs.
struct TwinTally {
  bool has_reals = false;
  Ambiguity ambiguity = Ambiguity::none;  // if it has been the first to give some lane no twin
  Powers overall, own;
  double low = HUGE_VAL, high = -HUGE_VAL;  // of the twins, at each step of a chain
};

class Twinned {
 public:
  struct Lane {
    std::int64_t exact = 0;
    double twin = 0;
    /// The twin that it would have if all that its line is given had no error.
    double own = 0;
    std::int32_t line = 0;  // that made it
  };

  /// The twins of an argument: a scalar's one, or those of a buffer's elements. Where buffers
  /// overlap, so do their twins.
  struct Argument {
    double* twins = nullptr;
    std::vector<bool> is_written{};
    std::vector<bool> has_twin{};    // if not, the element is taken as exact
    bool is_taken_as_exact = false;  // for some element that was loaded
  };

  /// It writes to the launch's buffers, and to the arguments. `lines` numbers each op's line.
  Twinned(const ir::Kernel& kernel, const ir::Invocation& launch, std::span<Argument> arguments,
          std::span<const std::int32_t> lines, const IntRoles& roles);

  void run(const sf::Progress& progress);
  const Exact& exact() const { return exact_; }
  const std::vector<TwinTally>& tallies() const { return tallies_; }
  std::vector<Seen> seen() const;

  static Lane known(std::int64_t number) {
    return {number, static_cast<double>(number), static_cast<double>(number)};
  }
  Lane source(ir::ValueId id) const;
  static Lane apply(ir::Opcode opcode, ir::DType type, const Lane& a, const Lane& b,
                    const Lane& c) {
    return known(Exact::apply(opcode, type, a.exact, b.exact, c.exact));
  }

  void start_program(std::int64_t index);
  static void run_loop(const Loop<Lane>& loop) {
    loop.run(loop.lower.exact, loop.upper.exact, known);
  }
  bool has_stopped() const { return exact_.has_stopped(); }

  void check_divisor(ir::ValueId id, const Lane& divisor) {
    exact_.check_divisor(id, divisor.exact);
  }
  void check_offset(ir::ValueId id, const Lane& offset, const Lane& live) {
    exact_.check_offset(id, offset.exact, live.exact);
  }

  void open(ir::ValueId id, std::int64_t lane, const Lane& live);
  Lane load(const Lane& offset, const Lane& other);
  Lane store(const Lane& offset, const Lane& value);
  Lane step(ir::Opcode opcode, const Lane& a, const Lane& b, const Lane& c);
  void close(const Lane& result);

 private:
  double own(const Lane& operand) const;
  double real_step(ir::Opcode opcode, double x, double y, double z, const Lane& a, const Lane& b,
                   std::int64_t exact);
  double power_of_two(double count, const Lane& exact);
  double cut(double x, double y, const Lane& a, const Lane& b, std::int64_t exact);
  double split(double x, double divisor, const Lane& dividend, double exact_divisor,
               std::int64_t exact);
  std::optional<std::int64_t> twin_offset(const Lane& offset);
  double no_twin(Ambiguity cause);
  Lane real(std::int64_t exact, double twin, double own);

  const ir::Kernel& kernel_;
  const ir::Invocation launch_;
  const std::span<Argument> arguments_;
  const std::span<const std::int32_t> lines_;
  const IntRoles& roles_;
  Exact exact_;
  std::vector<TwinTally> tallies_;
  std::vector<std::vector<double>> shared_;

  // Of the open output.
  const ir::Op* op_ = nullptr;
  TwinTally* tally_ = nullptr;  // none for a dead lane
  std::int32_t line_ = 0;
  ir::ValueId id_ = 0;
  const IntRole* role_ = nullptr;
};

}  // namespace sfjit::domains
