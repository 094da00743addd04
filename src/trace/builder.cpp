// Values, literals and arithmetic. Memory and control flow are in builder_effects.cpp.
#include "trace/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ir/typing.hpp"
#include "ir/verifier.hpp"
#include "support/wrapping.hpp"

namespace sfjit::trace {
namespace {

using ir::DType;
using ir::Opcode;
using ir::ValueId;

std::int64_t fold(const Place& place, Opcode opcode, std::int64_t x, std::int64_t y) {
  std::int64_t result = 0;
  if (opcode == Opcode::floordiv && y == 0) fail(place, "division by zero");
  const bool overflow = opcode == Opcode::add   ? __builtin_add_overflow(x, y, &result)
                        : opcode == Opcode::sub ? __builtin_sub_overflow(x, y, &result)
                        : opcode == Opcode::mul ? __builtin_mul_overflow(x, y, &result)
                                                : x == INT64_MIN && y == -1;
  if (overflow) fail(place, "the result does not fit into a 64-bit integer");
  return opcode == Opcode::floordiv ? floor_div(x, y) : result;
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

const Term& value_of(const Place& place, const Item& item) {
  if (const auto* term = std::get_if<Term>(&item)) return *term;
  fail(place, "expected a traced value or a number, not {}",
       std::get<Address>(item).shared ? "a shared tile; read it with t[k]"
                                      : "a pointer; read it with p[offset] or sf.load");
}

std::int64_t cdiv(const Place& place, std::int64_t a, std::int64_t b) {
  const std::int64_t sum = fold(place, Opcode::add, a, b);
  return fold(place, Opcode::floordiv, fold(place, Opcode::sub, sum, 1), b);
}

Term Builder::append(ir::Op op) {
  op.place = place_;
  op.type = ir::infer_type(kernel_, op);
  if (op.is_listed()) ir::check_op_count(++recording_.listed_ops_, place_);
  if (op.opcode != Opcode::constant) {
    for (const LiteralEvent& event : std::exchange(recording_.unreported_, {}))
      recording_.on_literal_(event);
  }
  kernel_.ops.push_back(std::move(op));
  recording_.expired_.push_back(false);
  return {recording_.serial_, kernel_.size() - 1, {}};
}

ValueId Builder::resolve(const Term& traced) const {
  if (traced.trace != recording_.serial_ || traced.id >= kernel_.size()) {
    fail(place_, "this value does not belong to the kernel that is being traced");
  }
  if (recording_.expired_[traced.id]) {
    fail(place_,
         "this value was made inside a loop's body, on line {}, and cannot be used outside it; "
         "return it in the carry",
         kernel_[traced.id].place.line);
  }
  return traced.id;
}

ValueId Builder::operand(const Term& term, DType wanted) {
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
      recording_.unreported_.push_back(
          {result.event, describe(result, "the literal " + to_string(number)), place_});
    }
    value = result.code;
  }
  return append({.opcode = Opcode::constant, .type = {wanted, {}}, .immediate = value}).id;
}

ValueId Builder::mask_operand(const Term& mask) {
  const std::int64_t number = integer_value(mask.literal);
  const bool is_bit = !is_traced(mask) && is_integer(mask.literal) && (number == 0 || number == 1);
  return operand(is_bit ? literal(number == 1) : mask, DType::boolean);
}

DType Builder::common_type(std::span<const Term> terms) const {
  if (const auto traced = std::ranges::find_if(terms, is_traced); traced != terms.end()) {
    return type_of(*traced).dtype;
  }
  if (std::ranges::all_of(terms, is_bool, &Term::literal)) return DType::boolean;
  const auto whole = [](const sf::Literal& number) {
    return is_integer(number) || is_bool(number);
  };
  return std::ranges::all_of(terms, whole, &Term::literal) ? DType::integer : DType::sf16;
}

ir::Op Builder::build(Opcode opcode, std::span<const Term> operands) {
  const std::string_view letters = ir::info(opcode).signature.substr(0, operands.size());
  const DType variable = common_type(operands.subspan(std::min(letters.find('T'), letters.size())));
  ir::Op op{.opcode = opcode, .predicate = recording_.predicate(), .place = place_};
  for (std::size_t at = 0; at < operands.size(); ++at) {
    op.inputs[at] =
        letters[at] == 'b'
            ? mask_operand(operands[at])
            : operand(operands[at], letters[at] == 'T' ? variable : ir::dtype_of(letters[at]));
  }
  return op;
}

Term Builder::apply(Opcode opcode, std::span<const Term> operands) {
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

Term Builder::compare_with_literal(Opcode opcode, const Term& value, const sf::Literal& number) {
  const ExactComparison exact = exact_comparison(opcode, number);
  const double threshold = static_cast<double>(exact.threshold) / code_scale;
  const ir::Op comparison = build(opcode, std::array{value, literal(threshold)});
  if (!exact.always) return append(comparison);
  return broadcast(operand(literal(*exact.always), DType::boolean),
                   ir::infer_type(kernel_, comparison).shape);
}

Term Builder::index_arithmetic(Opcode opcode, const Term& a, const Term& b) {
  if (is_traced(a) || is_traced(b)) return apply(opcode, {a, b});
  check_offset(a);
  check_offset(b);
  return literal(fold(place_, opcode, integer_value(a.literal), integer_value(b.literal)));
}

Term Builder::cdiv(const Term& a, const Term& b) {
  for (const Term& term : {a, b}) {
    if (common_type({&term, 1}) != DType::integer) fail(place_, "sf.cdiv takes ints");
  }
  const Term sum = index_arithmetic(Opcode::add, a, b);
  return index_arithmetic(Opcode::floordiv, index_arithmetic(Opcode::sub, sum, literal(1)), b);
}

Term Builder::reduce(Opcode opcode, const Term& value, std::optional<std::int64_t> axis) {
  ir::Op op = build(opcode, std::array{value});
  const ir::Shape& shape = kernel_[op.inputs[0]].type.shape;
  if (axis && (*axis < -shape.rank() || *axis >= shape.rank())) {
    fail(place_, "the shape {} has no axis {}", to_string(shape), *axis);
  }
  op.immediate = axis ? floor_mod(*axis, shape.rank()) : ir::all_axes;
  return append(op);
}

Term Builder::scalar_parameter(std::string name, ir::ParameterKind kind) {
  kernel_.parameters.push_back({std::move(name), kind});
  const DType dtype = kind == ir::ParameterKind::sf16 ? DType::sf16 : DType::integer;
  return append({.opcode = Opcode::parameter,
                 .type = {dtype, {}},
                 .immediate = std::ssize(kernel_.parameters) - 1});
}

Term Builder::program_id(std::int64_t axis) {
  return append({.opcode = Opcode::program_id, .immediate = axis});
}

std::int64_t Builder::block_dim(std::int64_t axis) const {
  if (!kernel_.block) {
    fail(place_, "a block kernel has no threads; use sf.arange, or make it an @sf.kernel");
  }
  if (axis < 0 || axis > 2) fail(place_, "the axis is 0, 1 or 2, not {}", axis);
  return std::array{kernel_.block->x, kernel_.block->y, kernel_.block->z}[axis];
}

Term Builder::thread_idx(std::int64_t axis) {
  const std::int64_t size = block_dim(axis);
  sf::Shape shape(axis + 1, 1);
  shape[0] = size;
  return reshape(arange(0, size), shape);
}

Term Builder::arange(std::int64_t start, std::int64_t end) {
  if (start >= end) fail(place_, "sf.arange needs start < end, not {} and {}", start, end);
  std::int64_t size = 0;
  if (__builtin_sub_overflow(end, start, &size)) size = INT64_MAX;
  return append({.opcode = Opcode::arange, .type = {DType::integer, {size}}, .immediate = start});
}

ir::Shape Builder::checked_shape(const sf::Shape& shape) const {
  if (shape.size() > limits::rank) {
    fail(place_, "a value has rank {} at most, not {}", limits::rank, shape.size());
  }
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 1; })) {
    fail(place_, "the shape ({}) needs sizes of at least 1", fmt::join(shape, ", "));
  }
  return ir::Shape(shape);
}

Term Builder::broadcast(ValueId value, const ir::Shape& shape) {
  if (kernel_[value].type.shape == shape && recording_.unreported_.empty())
    return {recording_.serial_, value, {}};
  return append({.opcode = Opcode::broadcast,
                 .type = {{}, shape},
                 .inputs = {value, ir::no_value, ir::no_value}});
}

Term Builder::full(const sf::Shape& shape, const Term& value) {
  const ValueId id = operand(value, DType::sf16);
  if (kernel_[id].type.dtype != DType::sf16) {
    fail(place_, "an sf16 tile cannot hold {}; sf.from_code turns an int into sf16",
         to_string(kernel_[id].type));
  }
  return broadcast(id, checked_shape(shape));
}

Term Builder::reshape(const Term& value, sf::Shape shape) {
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

Term Builder::subscript(const Term& value, std::span<const Subscript> parts) {
  const ir::Shape old = type_of(value).shape;
  int next = 0;
  sf::Shape shape;
  for (const Subscript part : parts) {
    if (part == Subscript::other) {
      fail(place_,
           "only ':' and None index a traced value; pick lanes with sf.where and a reduction");
    }
    if (part == Subscript::whole_axis && next == old.rank())
      fail(place_, "there are more ':' than the value's rank of {}", old.rank());
    shape.push_back(part == Subscript::new_axis ? 1 : old[next++]);
  }
  shape.insert(shape.end(), old.sizes().begin() + next, old.sizes().end());
  return reshape(value, std::move(shape));
}

Term Builder::transpose(const Term& value) {
  return append(
      {.opcode = Opcode::transpose, .inputs = {resolve(value), ir::no_value, ir::no_value}});
}

}  // namespace sfjit::trace
