#include "domains/twinned.hpp"

namespace sfjit::domains {
namespace {

using ir::Opcode;

constexpr auto one = static_cast<double>(sf16_one);
/// The line of a literal, whose rounding belongs to the line that uses it.
constexpr std::int32_t every_line = -1;

/// For the count of a shift.
double power_of_two(std::int64_t count) {
  return count < 0 || count > 63 ? 0x1p64 : static_cast<double>(std::uint64_t{1} << count);
}

}  // namespace

Twinned::Twinned(const ir::Kernel& kernel, const ir::Invocation& launch,
                 std::span<Argument> arguments, std::span<const std::int32_t> lines)
    : kernel_(kernel),
      launch_(launch),
      arguments_(arguments),
      lines_(lines),
      roles_(int_roles(kernel)),
      exact_(kernel, launch),
      tallies_(kernel.ops.size()) {}

void Twinned::run(const sf::Progress& progress) { Walker(kernel_, launch_, *this, progress).run(); }

Twinned::Lane Twinned::source(ir::ValueId id) const {
  const ir::Op& op = kernel_[id];
  Lane lane = known(exact_.source(id));
  lane.is_real = op.type.dtype == ir::DType::sf16;
  if (op.opcode == Opcode::constant) {
    lane.own = lane.twin += op.rounded_off;
    lane.line = every_line;
  } else if (lane.is_real) {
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
  role_ = roles_[id];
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
  return {exact, twin, own, line_, true};
}

Twinned::Lane Twinned::load(const Lane& offset, const Lane& other) {
  if (!tally_) return other;
  const std::int64_t element = exact_.load(offset.exact, other.exact);
  if (role_ == IntRole::whole) return known(element);
  if (op_->opcode != Opcode::table_load) {
    const double* twins =
        op_->is_shared() ? shared_[op_->immediate].data() : arguments_[op_->immediate].twins;
    return real(element, twins[offset.exact], static_cast<double>(element));
  }
  const ir::Table& table = *kernel_.tables[op_->immediate];
  if (table.element() != ElementType::sf16) return known(element);
  if (table.is_function())
    return real(element, table.function_at(offset.twin), table.function_at(own(offset)));
  return real(element, table.unrounded(offset.exact), table.unrounded(offset.exact));
}

Twinned::Lane Twinned::store(const Lane& offset, const Lane& value) {
  if (!tally_) return value;
  const std::int64_t element = exact_.store(offset.exact, value.exact);
  if (op_->is_shared()) {
    shared_[op_->immediate][offset.exact] = value.twin;
  } else {
    arguments_[op_->immediate].twins[offset.exact] = value.twin;
    arguments_[op_->immediate].is_written[offset.exact] = true;
  }
  return real(element, value.twin, own(value));
}

bool Twinned::gives_real(Opcode opcode, const Lane& a, const Lane& b, const Lane& c) const {
  if (op_->type.dtype != ir::DType::integer) return op_->type.dtype == ir::DType::sf16;
  switch (opcode) {
    case Opcode::to_code: return true;
    case Opcode::bit_length:
    case Opcode::bit_or:
    case Opcode::bit_xor: return false;
    case Opcode::bit_and:
    case Opcode::mod: return role_ != IntRole::arithmetic && a.is_real;
    case Opcode::shl:
    case Opcode::shr: return role_ != IntRole::whole && a.is_real;
    default: return role_ != IntRole::whole && (a.is_real || b.is_real || c.is_real);
  }
}

/// On the reals `x`, `y` and `z`. Conditions and shifts come from the lanes `a` and `b`. Where real
/// arithmetic has no answer, it takes the `exact` one.
double Twinned::real_step(Opcode opcode, double x, double y, double z, const Lane& a, const Lane& b,
                          std::int64_t exact) const {
  const double product_scale = op_->type.dtype == ir::DType::sf16 ? 1 / one : 1;
  const bool rounds = role_ == IntRole::rounded_quotient;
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
    case Opcode::maximum: return std::max(x, y);
    case Opcode::minimum: return std::min(x, y);
    case Opcode::where: return a.exact != 0 ? y : z;
    case Opcode::shl: return x * power_of_two(b.exact);
    case Opcode::shr: return x / power_of_two(b.exact) - (rounds ? 0.5 : 0);
    case Opcode::narrow: return x / power_of_two(b.exact);
    case Opcode::floordiv: {
      const double half = b.is_real ? y / 2 : std::floor(y / 2);
      return y == 0 ? static_cast<double>(exact) : (x - (rounds ? half : 0)) / y;
    }
    case Opcode::bit_and:
    case Opcode::mod: return role_ == IntRole::leftover ? 0 : x;
    default: return x;  // to_code and from_code
  }
}

[[gnu::flatten]] Twinned::Lane Twinned::step(Opcode opcode, const Lane& a, const Lane& b,
                                             const Lane& c) {
  const std::int64_t exact = exact_.step(opcode, a.exact, b.exact, c.exact);
  if (!gives_real(opcode, a, b, c)) return known(exact);
  return real(exact, real_step(opcode, a.twin, b.twin, c.twin, a, b, exact),
              real_step(opcode, own(a), own(b), own(c), a, b, exact));
}

void Twinned::close(const Lane& result) {
  exact_.close(result.exact);
  if (!tally_ || !result.is_real) return;
  tally_->has_reals = true;
  tally_->overall.add(static_cast<double>(result.exact), result.twin);
  tally_->own.add(static_cast<double>(result.exact), result.own);
}

}  // namespace sfjit::domains
