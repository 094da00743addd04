// Values, literals and arithmetic. Memory and control flow are in tracer_effects.cpp.
#include "trace/tracer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "ir/typing.hpp"
#include "ir/verifier.hpp"
#include "support/wrapping.hpp"

namespace sfjit::trace {
namespace {

using ir::DType;
using ir::Opcode;
using ir::ValueId;

std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

/// How a comparison of any code with an exact number comes out.
struct ExactComparison {
  std::int64_t threshold = 0;
  std::optional<bool> always;
};

ExactComparison exact_comparison(Opcode opcode, const sf::Literal& number) {
  const auto codes = bracket(number);
  if (opcode == Opcode::eq || opcode == Opcode::ne || !codes) {
    if (codes && codes->floor == codes->ceiling && std::abs(codes->floor) <= sf::max_code) {
      return {codes->floor, {}};
    }
    return {0, opcode == Opcode::ne};
  }
  // The codes part into those below the ceiling and the rest, or those above the floor and the
  // rest.
  const bool by_ceiling = opcode == Opcode::lt || opcode == Opcode::ge;
  const std::int64_t first_high = by_ceiling ? codes->ceiling : codes->floor + 1;
  const bool holds_when_high = opcode == Opcode::gt || opcode == Opcode::ge;
  if (first_high <= -sf::max_code) return {0, holds_when_high};
  if (first_high > sf::max_code) return {0, !holds_when_high};
  return {by_ceiling ? codes->ceiling : codes->floor, {}};
}

}  // namespace

Tracer::Tracer(std::string name, std::optional<sf::Dim3> block, LiteralHandler on_literal)
    : serial_(next_serial()), on_literal_(std::move(on_literal)) {
  if (block) ir::check_block(*block);
  kernel_.name = std::move(name);
  kernel_.block = block;
}

ir::Kernel Tracer::finish() && {
  ir::verify(kernel_);
  return std::move(kernel_);
}

Term Tracer::append(ir::Op op) {
  op.place = place_;
  op.type = ir::infer_type(kernel_, op);
  if (op.is_listed()) ir::check_op_count(++listed_ops_, place_);
  if (op.opcode != Opcode::constant) {
    for (const LiteralEvent& event : std::exchange(unreported_, {})) on_literal_(event);
  }
  kernel_.ops.push_back(std::move(op));
  expired_.push_back(false);
  return {serial_, kernel_.size() - 1, {}};
}

ValueId Tracer::resolve(const Term& traced) const {
  if (traced.trace != serial_ || traced.id >= kernel_.size()) {
    fail(place_, "this value does not belong to the kernel that is being traced");
  }
  if (expired_[traced.id]) {
    fail(place_,
         "this value was made inside a loop's body, on line {}, and cannot be used outside it; "
         "return it in the carry",
         kernel_[traced.id].place.line);
  }
  return traced.id;
}

ValueId Tracer::operand(const Term& term, DType wanted) {
  if (is_traced(term)) return resolve(term);
  const sf::Literal& number = term.literal;
  std::int64_t value = integer_value(number);
  const bool fits = wanted == DType::boolean   ? is_bool(number)
                    : wanted == DType::integer ? is_integer(number)
                                               : !is_bool(number);
  if (!fits) {
    fail(place_, "the literal {} stands where {} is needed", to_string(number),
         wanted == DType::boolean ? "a bool" : fmt::format("an {}", to_string(wanted)));
  }
  if (wanted == DType::sf16) {
    const Quantized result = quantize(number);
    if (result.event != HostEvent::none) {
      unreported_.push_back(
          {result.event, describe(result, "the literal " + to_string(number)), place_});
    }
    value = result.code;
  }
  return append({.opcode = Opcode::constant, .type = {wanted, {}}, .immediate = value}).id;
}

DType Tracer::common_type(std::span<const Term> terms) const {
  if (const auto traced = std::ranges::find_if(terms, is_traced); traced != terms.end()) {
    return type_of(*traced).dtype;
  }
  if (std::ranges::all_of(terms, is_bool, &Term::literal)) return DType::boolean;
  const auto whole = [](const sf::Literal& number) {
    return is_integer(number) || is_bool(number);
  };
  return std::ranges::all_of(terms, whole, &Term::literal) ? DType::integer : DType::sf16;
}

ir::Op Tracer::build(Opcode opcode, std::span<const Term> operands) {
  const std::string_view letters = ir::info(opcode).signature.substr(0, operands.size());
  const DType variable = common_type(operands.subspan(std::min(letters.find('T'), letters.size())));
  ir::Op op{.opcode = opcode, .predicate = predicate(), .place = place_};
  for (std::size_t at = 0; at < operands.size(); ++at) {
    op.inputs[at] =
        operand(operands[at], letters[at] == 'T' ? variable : ir::dtype_of(letters[at]));
  }
  return op;
}

Term Tracer::apply(Opcode opcode, std::span<const Term> operands) {
  if (ir::is_comparison(opcode) && is_traced(operands[0]) != is_traced(operands[1])) {
    const bool flipped = is_traced(operands[1]);
    const Term& value = operands[flipped ? 1 : 0];
    const sf::Literal& number = operands[flipped ? 0 : 1].literal;
    if (type_of(value).dtype == DType::sf16 && !is_bool(number)) {
      return compare_with_literal(flipped ? ir::mirrored(opcode) : opcode, value, number);
    }
  }
  if ((opcode == Opcode::shl || opcode == Opcode::shr) && is_traced(operands[1])) {
    fail(place_, "a shift's count must be a host integer in 0..63");
  }
  return append(build(opcode, operands));
}

Term Tracer::compare_with_literal(Opcode opcode, const Term& value, const sf::Literal& number) {
  const ExactComparison exact = exact_comparison(opcode, number);
  const double threshold = static_cast<double>(exact.threshold) / code_scale;
  const ir::Op comparison = build(opcode, std::array{value, literal(threshold)});
  if (!exact.always) return append(comparison);
  return broadcast(operand(literal(*exact.always), DType::boolean),
                   ir::infer_type(kernel_, comparison).shape);
}

Term Tracer::index_arithmetic(Opcode opcode, const Term& a, const Term& b) {
  if (is_traced(a) || is_traced(b)) return apply(opcode, {a, b});
  check_offset(a);
  check_offset(b);
  const std::int64_t x = integer_value(a.literal), y = integer_value(b.literal);
  std::int64_t result = 0;
  if (opcode == Opcode::floordiv && y == 0) fail(place_, "division by zero");
  const bool overflow = opcode == Opcode::add   ? __builtin_add_overflow(x, y, &result)
                        : opcode == Opcode::sub ? __builtin_sub_overflow(x, y, &result)
                        : opcode == Opcode::mul ? __builtin_mul_overflow(x, y, &result)
                                                : x == INT64_MIN && y == -1;
  if (overflow) fail(place_, "the result does not fit into a 64-bit integer");
  return literal(opcode == Opcode::floordiv ? floor_div(x, y) : result);
}

Term Tracer::cdiv(const Term& a, const Term& b) {
  for (const Term& term : {a, b}) {
    if (common_type({&term, 1}) != DType::integer) fail(place_, "sf.cdiv takes ints");
  }
  const Term sum = index_arithmetic(Opcode::add, a, b);
  return index_arithmetic(Opcode::floordiv, index_arithmetic(Opcode::sub, sum, literal(1)), b);
}

Term Tracer::reduce(Opcode opcode, const Term& value, std::optional<std::int64_t> axis) {
  ir::Op op = build(opcode, std::array{value});
  const ir::Shape& shape = kernel_[op.inputs[0]].type.shape;
  if (axis && (*axis < -shape.rank() || *axis >= shape.rank())) {
    fail(place_, "the shape {} has no axis {}", to_string(shape), *axis);
  }
  op.immediate = axis ? floor_mod(*axis, shape.rank()) : ir::all_axes;
  return append(op);
}

Term Tracer::scalar_parameter(std::string name, ir::ParameterKind kind) {
  kernel_.parameters.push_back({std::move(name), kind});
  const DType dtype = kind == ir::ParameterKind::sf16 ? DType::sf16 : DType::integer;
  return append({.opcode = Opcode::parameter,
                 .type = {dtype, {}},
                 .immediate = std::ssize(kernel_.parameters) - 1});
}

Term Tracer::program_id(std::int64_t axis) {
  return append({.opcode = Opcode::program_id, .immediate = axis});
}

std::int64_t Tracer::block_dim(std::int64_t axis) const {
  if (!kernel_.block) {
    fail(place_, "a block kernel has no threads; use sf.arange, or make it an @sf.kernel");
  }
  if (axis < 0 || axis > 2) fail(place_, "the axis is 0, 1 or 2, not {}", axis);
  return std::array{kernel_.block->x, kernel_.block->y, kernel_.block->z}[axis];
}

Term Tracer::thread_idx(std::int64_t axis) {
  const std::int64_t size = block_dim(axis);
  sf::Shape shape(axis + 1, 1);
  shape[0] = size;
  return reshape(arange(0, size), shape);
}

Term Tracer::arange(std::int64_t start, std::int64_t end) {
  if (start >= end) fail(place_, "sf.arange needs start < end, not {} and {}", start, end);
  std::int64_t size = 0;
  if (__builtin_sub_overflow(end, start, &size)) size = INT64_MAX;
  return append({.opcode = Opcode::arange, .type = {DType::integer, {size}}, .immediate = start});
}

ir::Shape Tracer::checked_shape(const sf::Shape& shape) const {
  if (shape.size() > limits::rank) {
    fail(place_, "a value has rank {} at most, not {}", limits::rank, shape.size());
  }
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 1; })) {
    fail(place_, "the shape ({}) needs sizes of at least 1", fmt::join(shape, ", "));
  }
  return ir::Shape(shape);
}

Term Tracer::broadcast(ValueId value, const ir::Shape& shape) {
  if (kernel_[value].type.shape == shape && unreported_.empty()) return {serial_, value, {}};
  return append({.opcode = Opcode::broadcast,
                 .type = {{}, shape},
                 .inputs = {value, ir::no_value, ir::no_value}});
}

Term Tracer::full(const sf::Shape& shape, const Term& value) {
  const ValueId id = operand(value, DType::sf16);
  if (kernel_[id].type.dtype != DType::sf16) {
    fail(place_, "an sf16 tile cannot hold {}; sf.from_code turns an int into sf16",
         to_string(kernel_[id].type));
  }
  return broadcast(id, checked_shape(shape));
}

Term Tracer::reshape(const Term& value, sf::Shape shape) {
  const ir::Shape from = type_of(value).shape;
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = std::max<std::int64_t>(1, from.lanes() / checked_shape(shape).lanes());
  }
  const ir::Shape to = checked_shape(shape);
  if (to == from) return value;
  return append({.opcode = Opcode::reshape,
                 .type = {{}, to},
                 .inputs = {value.id, ir::no_value, ir::no_value}});
}

Term Tracer::transpose(const Term& value) {
  return append(
      {.opcode = Opcode::transpose, .inputs = {resolve(value), ir::no_value, ir::no_value}});
}

}  // namespace sfjit::trace
