// Values, literals and arithmetic. Memory is in builder_effects.cpp, and loops in
// builder_loops.cpp.
#include "trace/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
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
  constexpr std::array memories{"a pointer; read it with p[offset] or sf.load",
                                "a shared tile; read it with t[k]", "a table; read it with t[k]"};
  fail(place, "expected a traced value or a number, not {}",
       memories[static_cast<std::size_t>(std::get<Address>(item).space)]);
}

std::int64_t cdiv(const Place& place, std::int64_t a, std::int64_t b) {
  const std::int64_t sum = fold(place, Opcode::add, a, b);
  return fold(place, Opcode::floordiv, fold(place, Opcode::sub, sum, 1), b);
}

Term Builder::append(ir::Op op) {
  op.place = place_;
  op.place.label = current_label();
  op.type = ir::infer_type(kernel_, op);
  if (op.is_listed()) ir::check_op_count(++recording_.listed_ops_, place_);
  if (op.opcode != Opcode::constant) {
    for (const LiteralEvent& event : std::exchange(recording_.unreported_, {}))
      recording_.on_literal_(event);
  }
  kernel_.ops.push_back(std::move(op));
  recording_.expired_.push_back(false);
  return {recording_.value_serials_.back(), kernel_.size() - 1, {}};
}

ValueId Builder::resolve(const Term& traced) const {
  if (std::ranges::count(recording_.value_serials_, traced.trace) == 0 ||
      traced.id >= kernel_.size()) {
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
    if (wanted == DType::integer && std::abs(nearest_double(number)) >= 0x1p63)
      fail(place_, "the literal {} does not fit into an int, which has 64 bits and a sign",
           to_string(number));
    fail(place_, "the literal {} stands where {} is needed", to_string(number),
         wanted == DType::boolean ? "a bool" : fmt::format("an {}", to_string(wanted)));
  }
  std::optional<double> lost;
  if (wanted == DType::sf16) {
    const Quantized result = quantize(number);
    if (result.event != HostEvent::none) {
      recording_.unreported_.push_back(
          {result.event, describe(result, "the literal " + to_string(number)), place_});
    }
    value = result.code;
    lost = rounded_off(number, value);
  } else if (is_fixed(number)) {
    lost = sf::unrounded(number) - nearest_double(number);
  }
  return append({.opcode = Opcode::constant,
                 .type = {wanted, {}},
                 .immediate = value,
                 .rounded_off = lost})
      .id;
}

void Builder::advise(Opcode opcode, std::span<const Term> operands, std::size_t at) {
  LiteralEvent& event = recording_.unreported_.back();
  const sf::Literal& number = operands[at].literal;
  const bool is_factor = opcode == Opcode::mul || (opcode == Opcode::fma && at < 2);
  if (event.event == HostEvent::invalid) return;
  if (std::isinf(nearest_double(number))) {
    event.remedy = fmt::format("sf16 has no infinity. Its {} value is {}0.99997.",
                               nearest_double(number) < 0 ? "lowest" : "highest",
                               nearest_double(number) < 0 ? "-" : "");
  } else if (is_factor && event.event == HostEvent::overflow) {
    event.remedy = fmt::format("To multiply by it, write sf.scale(v, {}).", to_string(number));
  } else if (opcode == Opcode::div && at == 1 && event.event == HostEvent::overflow) {
    event.remedy = fmt::format("To divide by it, write sf.scale(v, 1 / {}).", to_string(number));
  }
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

ir::Op Builder::build(Opcode opcode, std::span<const Term> operands,
                      std::optional<DType> variable) {
  const std::string_view letters = ir::info(opcode).signature.substr(0, operands.size());
  if (!variable)
    variable = common_type(operands.subspan(std::min(letters.find('T'), letters.size())));
  ir::Op op{.opcode = opcode, .predicate = recording_.predicate(), .place = place_};
  for (std::size_t at = 0; at < operands.size(); ++at) {
    const std::size_t events = recording_.unreported_.size();
    op.inputs[at] =
        letters[at] == 'b'
            ? mask_operand(operands[at])
            : operand(operands[at], letters[at] == 'T' ? *variable : ir::dtype_of(letters[at]));
    if (recording_.unreported_.size() > events) advise(opcode, operands, at);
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
  if (opcode == Opcode::narrow && is_traced(operands[1]))
    fail(place_, "the shift of sf.narrow must be a host integer in 0..63; '>>' takes a traced one");
  const ir::Op op = build(opcode, operands);
  const bool shifts = opcode == Opcode::shl || opcode == Opcode::shr;
  if (shifts && !is_traced(operands[1]) && !kernel_.shift_count(op))
    fail(place_, "a shift's count must be in 0..63, not {}", to_string(operands[1].literal));
  return append(op);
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

Term Builder::clamp(const Term& value, const Term& low, const Term& high) {
  return apply(Opcode::minimum, {apply(Opcode::maximum, {value, low}), high});
}

Term Builder::scale(const Term& value, const Term& factor) {
  if (is_traced(factor) || is_bool(factor.literal)) {
    fail(place_,
         "the factor of sf.scale must be a host number, such as an sf.constexpr parameter. For a "
         "traced int, write sf.narrow(sf.to_code(v) * gain, shift)");
  }
  if (is_traced(value) && type_of(value).dtype != DType::sf16)
    fail(place_, "sf.scale takes sf16, not {}", to_string(type_of(value)));
  const std::optional<Gain> gain = as_gain(factor.literal);
  if (!gain) {
    fail(place_, "the factor of sf.scale must be below 65535.5 in magnitude, not {}",
         to_string(factor.literal));
  }
  const Term code = apply(Opcode::to_code, {value});
  const Term product = apply(Opcode::mul, {code, literal(gain->multiplier)});
  kernel_.ops[kernel_[product.id].inputs[1]].rounded_off = gain->rounded_off;
  return apply(Opcode::narrow, {product, literal(gain->shift)});
}

Term Builder::reduce(Opcode opcode, const Term& value, std::optional<std::int64_t> axis,
                     bool keeps_axes) {
  ir::Op op = build(opcode, std::array{value});
  const ir::Shape shape = kernel_[op.inputs[0]].type.shape;
  if (!axis && opcode == Opcode::cumsum)
    fail(place_, "sf.cumsum needs an axis; to run over all of them, reshape(-1) first");
  if (axis && (*axis < -shape.rank() || *axis >= shape.rank())) {
    fail(place_, "the shape {} has no axis {}", to_string(shape), *axis);
  }
  op.immediate = axis ? floor_mod(*axis, shape.rank()) : ir::all_axes;
  const Term result = append(op);
  if (!keeps_axes) return result;
  sf::Shape kept;
  for (int at = 0; at < shape.rank(); ++at)
    kept.push_back(axis && at != op.immediate ? shape[at] : 1);
  return reshape(result, kept);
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

Term Builder::num_programs(std::int64_t axis) {
  return append({.opcode = Opcode::num_programs, .immediate = axis});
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
    return {recording_.value_serials_.back(), value, {}};
  return append({.opcode = Opcode::broadcast,
                 .type = {{}, shape},
                 .inputs = {value, ir::no_value, ir::no_value}});
}

Term Builder::full(const sf::Shape& shape, const Term& value, ElementType element) {
  if (element != ElementType::sf16 && element != ElementType::int64) {
    fail(place_, "every traced int has 64 bits, so a tile is sf.int64; sf.{} is for memory",
         to_string(element));
  }
  const DType dtype = ir::dtype_of(element);
  const std::size_t events = recording_.unreported_.size();
  const ValueId id = operand(value, dtype);
  if (recording_.unreported_.size() > events) advise(Opcode::broadcast, {&value, 1}, 0);
  if (kernel_[id].type.dtype != dtype) {
    fail(place_, "an {} tile cannot hold {}; {}", to_string(dtype), to_string(kernel_[id].type),
         dtype == DType::sf16
             ? "sf.from_code turns an int into sf16, and dtype=sf.int64 makes a tile of ints"
             : "sf.to_code turns sf16 into an int");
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
