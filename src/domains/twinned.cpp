#include "domains/twinned.hpp"

namespace sfjit::domains {
namespace {

using ir::Opcode;
using Role = IntRole::Kind;

constexpr auto one = static_cast<double>(sf16_one);
/// The line of a literal, whose rounding belongs to the line that uses it.
constexpr std::int32_t every_line = -1;

/// Less what float64 itself has lost.
double error_of(double twin, std::int64_t exact) {
  const double error = twin - static_cast<double>(exact);
  return std::abs(error) <= 0x1p-30 + 0x1p-48 * std::abs(static_cast<double>(exact)) ? 0 : error;
}

/// What was added to a dividend to round the quotient. Half of an odd constant is rounded down.
double rounding_term(Rounding rounding, double divisor, bool is_real) {
  if (rounding == Rounding::nearest) return is_real ? divisor / 2 : std::floor(divisor / 2);
  return rounding == Rounding::upward ? divisor - 1 : 0;
}

}  // namespace

Twinned::Twinned(const ir::Kernel& kernel, const ir::Invocation& launch,
                 std::span<Argument> arguments, std::span<const std::int32_t> lines,
                 const IntRoles& roles)
    : kernel_(kernel),
      launch_(launch),
      arguments_(arguments),
      lines_(lines),
      roles_(roles),
      exact_(kernel, launch),
      tallies_(kernel.ops.size()) {}

void Twinned::run(const sf::Progress& progress) { Walker(kernel_, launch_, *this, progress).run(); }

std::vector<Seen> Twinned::seen() const {
  std::vector<Seen> all;
  for (std::size_t id = 0; id < tallies_.size(); ++id)
    all.push_back({exact_.tallies()[id].results, tallies_[id].low, tallies_[id].high});
  return all;
}

Twinned::Lane Twinned::source(ir::ValueId id) const {
  const ir::Op& op = kernel_[id];
  Lane lane = known(exact_.source(id));
  if (op.opcode == Opcode::constant) {
    lane.own = lane.twin += op.rounded_off.value_or(0);
    lane.line = every_line;
  } else if (op.type.dtype == ir::DType::sf16) {
    lane.twin = *arguments_[op.immediate].twins;
  }
  return lane;
}

void Twinned::start_program(std::int64_t index) {
  exact_.start_program(index);
  shared_.clear();
  for (const ir::SharedTile& tile : kernel_.shared) shared_.emplace_back(tile.size);
}

void Twinned::open(ir::ValueId id, std::int64_t lane, const Lane& live) {
  exact_.open(id, lane, live.exact);
  op_ = &kernel_[id];
  tally_ = live.exact != 0 ? &tallies_[id] : nullptr;
  line_ = lines_[id];
  id_ = id;
  role_ = &roles_[id];
}

double Twinned::own(const Lane& operand) const {
  return operand.line == line_ || operand.line == every_line ? operand.own
                                                             : static_cast<double>(operand.exact);
}

Twinned::Lane Twinned::real(std::int64_t exact, double twin, double own) {
  if (tally_) {
    tally_->low = std::min(tally_->low, twin);
    tally_->high = std::max(tally_->high, twin);
  }
  return {exact, twin, own, line_};
}

double Twinned::no_twin(Ambiguity cause) {
  tallies_[id_].ambiguity = cause;
  return NAN;
}

/// The element that real arithmetic would load.
std::optional<std::int64_t> Twinned::twin_offset(const Lane& offset) {
  const double error = error_of(offset.twin, offset.exact);
  if (error == 0) return offset.exact;
  if (std::isnan(error)) return std::nullopt;
  const bool is_whole = error == std::floor(error);
  if (is_whole && offset.twin >= 0 &&
      offset.twin < static_cast<double>(memory_size(kernel_, *op_, launch_)))
    return static_cast<std::int64_t>(offset.twin);
  no_twin(is_whole ? Ambiguity::out_of_bounds : Ambiguity::between_entries);
  return std::nullopt;
}

Twinned::Lane Twinned::load(const Lane& offset, const Lane& other) {
  if (!tally_) return other;
  const std::int64_t element = exact_.load(offset.exact, other.exact);
  const ir::Table* const table =
      op_->opcode == Opcode::table_load ? kernel_.tables[op_->immediate].get() : nullptr;
  if (table && table->is_function()) {
    const auto function = [&](double at) { return std::isnan(at) ? at : table->function_at(at); };
    return real(element, function(offset.twin), function(own(offset)));
  }
  const double own_twin = table ? table->unrounded(offset.exact) : static_cast<double>(element);
  const std::optional<std::int64_t> at = twin_offset(offset);
  if (!at) return real(element, NAN, own_twin);
  if (table) return real(element, table->unrounded(*at), own_twin);
  if (op_->is_shared()) return real(element, shared_[op_->immediate][*at], own_twin);
  Argument& buffer = arguments_[op_->immediate];
  buffer.is_taken_as_exact = buffer.is_taken_as_exact || !buffer.has_twin[*at];
  return real(element, buffer.twins[*at], own_twin);
}

Twinned::Lane Twinned::store(const Lane& offset, const Lane& value) {
  if (!tally_) return value;
  const std::int64_t element = exact_.store(offset.exact, value.exact);
  const double twin = std::isnan(offset.twin)                    ? NAN
                      : error_of(offset.twin, offset.exact) == 0 ? value.twin
                                                                 : no_twin(Ambiguity::scattered);
  if (op_->is_shared()) {
    shared_[op_->immediate][offset.exact] = twin;
  } else {
    Argument& buffer = arguments_[op_->immediate];
    buffer.twins[offset.exact] = twin;
    buffer.is_written[offset.exact] = true;
    buffer.has_twin[offset.exact] = true;
  }
  return real(element, twin, own(value));
}

/// For the count of a shift.
double Twinned::power_of_two(double count, const Lane& exact) {
  if (error_of(count, exact.exact) == 0)
    return exact.exact < 0 || exact.exact > 63
               ? 0x1p64
               : static_cast<double>(std::uint64_t{1} << exact.exact);
  return std::isnan(count) || count == std::floor(count) ? std::exp2(count)
                                                         : no_twin(Ambiguity::between_entries);
}

/// A quotient that is a whole number, or what goes with one. It starts from the exact run, since a
/// twin has too few digits for the remainder of a large int.
[[gnu::noinline]] double Twinned::split(double x, double divisor, const Lane& dividend,
                                        double exact_divisor, std::int64_t exact) {
  if (std::abs(x) >= 0x1p63) return no_twin(Ambiguity::bits);
  const auto size = static_cast<Wide>(exact_divisor);
  const Wide rest = (dividend.exact % size + size) % size,
             quotient = (dividend.exact - rest) / size;
  double remainder = static_cast<double>(rest) + error_of(x, dividend.exact) -
                     static_cast<double>(quotient) * (divisor - exact_divisor);
  if (std::isnan(remainder)) return remainder;
  double carry = 0;
  if (role_->kind == Role::split_twin) {
    carry = std::clamp(std::floor(remainder / divisor),
                       static_cast<double>(role_->limits.low - quotient),
                       static_cast<double>(role_->limits.high - quotient));
    if (carry != 0 && role_->ambiguity != Ambiguity::none) return no_twin(role_->ambiguity);
    remainder -= carry * divisor;
  }
  if (role_->cut == Cut::Kind::remainder) return remainder;
  return static_cast<double>(exact) + carry * (role_->cut == Cut::Kind::truncation ? divisor : 1);
}

/// A shift right, a division or a mask of the reals `x` and `y`, which stand for `a` and `b`.
double Twinned::cut(double x, double y, const Lane& a, const Lane& b, std::int64_t exact) {
  if (std::isnan(x) || std::isnan(y)) return NAN;
  if (role_->cut == Cut::Kind::bits) {
    const bool is_certain = error_of(x, a.exact) == 0 && error_of(y, b.exact) == 0 &&
                            (role_->kind == Role::bits || exact == a.exact);
    return is_certain ? static_cast<double>(exact) : no_twin(role_->ambiguity);
  }
  const auto divisor_for = [&](double operand) {
    if (op_->opcode == Opcode::shr) return power_of_two(operand, b);
    return op_->is_division()                   ? operand
           : role_->cut == Cut::Kind::remainder ? operand + 1
                                                : -operand;
  };
  const double divisor = divisor_for(y);
  const bool is_quotient = role_->cut == Cut::Kind::quotient;
  if (divisor == 0) return static_cast<double>(exact);
  const double rounding =
      rounding_term(role_->rounding, divisor, op_->is_division() && roles_[op_->inputs[1]].is_real);
  if (role_->kind == Role::arithmetic) return is_quotient ? (x - rounding) / divisor : x - rounding;
  if (role_->kind == Role::leftover) return rounding;
  const double exact_divisor = divisor_for(static_cast<double>(b.exact));
  if (exact_divisor == 0) return no_twin(Ambiguity::bits);
  if (role_->kind != Role::ambiguous) return split(x, divisor, a, exact_divisor, exact);
  // Where nothing is dropped, both meanings agree.
  if (a.exact % static_cast<Wide>(exact_divisor) != 0 || std::abs(x) >= 0x1p63)
    return no_twin(role_->ambiguity);
  return role_->cut == Cut::Kind::remainder ? 0 : is_quotient ? x / divisor : x;
}

/// On the reals `x`, `y` and `z`, of which the first two stand for `a` and `b`. Where real
/// arithmetic has no answer, it takes the `exact` one.
double Twinned::real_step(Opcode opcode, double x, double y, double z, const Lane& a, const Lane& b,
                          std::int64_t exact) {
  const double product_scale = op_->type.dtype == ir::DType::sf16 ? 1 / one : 1;
  switch (opcode) {
    case Opcode::add: return x + y;
    case Opcode::sub: return x - y;
    case Opcode::mul: return x * y * product_scale;
    case Opcode::fma: return x * y * product_scale + z;
    case Opcode::div: return y == 0 ? static_cast<double>(exact) : x / y * one;
    case Opcode::sqrt: return std::sqrt(std::max(x, 0.0) * one);
    case Opcode::isqrt: return std::sqrt(std::max(x, 0.0));
    case Opcode::neg: return -x;
    case Opcode::bit_not: return -x - 1;
    case Opcode::abs: return std::abs(x);
    case Opcode::maximum: return std::isnan(y) ? y : std::max(x, y);
    case Opcode::minimum: return std::isnan(y) ? y : std::min(x, y);
    case Opcode::where: return a.exact != 0 ? y : z;
    case Opcode::shl: return x * power_of_two(y, b);
    case Opcode::narrow: return x / power_of_two(y, b);
    case Opcode::to_code:
    case Opcode::from_code: return x;
    default: return role_->dividend_is_second ? cut(y, x, b, a, exact) : cut(x, y, a, b, exact);
  }
}

[[gnu::flatten]] Twinned::Lane Twinned::step(Opcode opcode, const Lane& a, const Lane& b,
                                             const Lane& c) {
  const std::int64_t exact = exact_.step(opcode, a.exact, b.exact, c.exact);
  if (!role_->is_real) return known(exact);
  return real(exact, real_step(opcode, a.twin, b.twin, c.twin, a, b, exact),
              real_step(opcode, own(a), own(b), own(c), a, b, exact));
}

void Twinned::close(const Lane& result) {
  exact_.close(result.exact);
  if (!tally_ || !role_->is_real) return;
  tally_->has_reals = true;
  tally_->overall.add(static_cast<double>(result.exact), result.twin);
  tally_->own.add(static_cast<double>(result.exact), result.own);
}

}  // namespace sfjit::domains
