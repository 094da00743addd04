#include "emit/vector_values.hpp"

#include <fmt/format.h>

#include "emit/c_writer.hpp"
#include "loops/printer.hpp"

namespace sfjit::emit {
namespace {

using namespace loops;

bool widens_shuffled_ints(Expr conversion) {
  Expr from = conversion->inputs[0];
  while (from->op == Op::bounded) from = from->inputs[0];
  // LLVM makes a shuffle of a select whose mask it knows.
  const bool is_shuffled =
      from->op == Op::shuffle || from->op == Op::select || from->op == Op::opaque;
  return is_shuffled && from->type.lanes == 8 && from->type.element == Element::i32 &&
         conversion->type.element == Element::i64;
}

/// The spare lanes of a partial vector may hold a count that C does not allow.
bool has_spare_counts(Expr shift) {
  return shift->is_vector() && shift->inputs[1]->op != Op::splat;
}

constexpr Type pair_of_codes{Element::i16, 2};

bool multiplies_halves(Expr dot) {
  const auto& [total, a, b] = dot->inputs;
  return (a->op == Op::half || b->op == Op::half) &&
         element_for(a->range.hull(b->range)) == Element::i16;
}

/// Over the operands {0} to {2}, the working type {3}, the last operand's lanes {4}, and the
/// result's lanes {5} and their bits {6}.
std::string_view pattern(Expr node, Type type) {
  const bool is_vector = node->is_vector(), is_narrow = type == Type{Element::i32};
  switch (node->op) {
    case Op::add: return "{0} + {1}";
    case Op::sub: return "{0} - {1}";
    case Op::mul:
      return is_vector && node->type.element == Element::i64 ? "SF_WIDE_MUL({0}, {1})"
                                                             : "{0} * {1}";
    case Op::floordiv:
      if (is_vector) return "SF_DIVIDE({0}, {1}, 0)";
      return is_narrow ? "sf_floordiv32({0}, {1})" : "sf_floordiv({0}, {1})";
    case Op::mod:
      if (is_vector) return "SF_DIVIDE({0}, {1}, 1)";
      return is_narrow ? "sf_mod32({0}, {1})" : "sf_mod({0}, {1})";
    case Op::min: return "SF_MIN({0}, {1})";
    case Op::max: return "SF_MAX({0}, {1})";
    case Op::abs: return "SF_ABS({0})";
    case Op::bit_and: return "{0} & {1}";
    case Op::bit_or: return "{0} | {1}";
    case Op::bit_xor: return "{0} ^ {1}";
    case Op::shl: return "{0} << {1}";
    case Op::shr: return "{0} >> {1}";
    case Op::shl_by: return has_spare_counts(node) ? "{0} << SF_SHIFT_COUNT({1})" : "{0} << {1}";
    case Op::shr_by: return has_spare_counts(node) ? "{0} >> SF_SHIFT_COUNT({1})" : "{0} >> {1}";
    case Op::bit_length: return "SF_BIT_LENGTH({3}, {6}, {0})";
    case Op::int_sqrt: return is_narrow ? "sf_isqrt32({0})" : "sf_isqrt({0})";
    case Op::lt: return is_vector ? "SF_CONVERT({0} < {1}, {3})" : "{0} < {1}";
    case Op::le: return is_vector ? "SF_CONVERT({0} <= {1}, {3})" : "{0} <= {1}";
    case Op::eq: return is_vector ? "SF_CONVERT({0} == {1}, {3})" : "{0} == {1}";
    case Op::ne: return is_vector ? "SF_CONVERT({0} != {1}, {3})" : "{0} != {1}";
    case Op::select: return is_vector ? "{0} ? {1} : {2}" : "SF_CHOOSE({0}, {1}, {2})";
    case Op::select_rarely: return "SF_RARELY({0}) ? SF_ASIDE({1}) : {2}";
    case Op::bounded: return "{0}";
    case Op::code_div: return "sf_code_div({0}, {1})";
    case Op::code_sqrt: return "sf_code_sqrt({0})";
    case Op::splat: return node->is_bool() ? "SF_SPLAT_BOOL({0}, {5})" : "({3}){0}";
    case Op::ramp: return "SF_RAMP({3}, {5}, {0}, {1})";
    case Op::convert:
      return widens_shuffled_ints(node) ? "SF_WIDEN_SHUFFLED({0})" : "SF_CONVERT({0}, {3})";
    case Op::reinterpret: return "({3}){0}";
    case Op::opaque: return is_vector ? "SF_OPAQUE_VECTOR({0})" : "SF_OPAQUE_SCALAR({0})";
    case Op::any: return "__builtin_bit_cast(SF_BITS_{4}, {0}) != 0";
    case Op::reduce_add: return "__builtin_reduce_add({0})";
    case Op::reduce_min: return "__builtin_reduce_min({0})";
    case Op::reduce_max: return "__builtin_reduce_max({0})";
    case Op::pair_dot:
      return node->type.element == Element::i32 ? "({3})SF_PAIR_DOT({4}, {0}, {1})"
                                                : "SF_WIDE_PAIR_DOT(({3}){0}, ({3}){1})";
    case Op::saturating_pack: return "({3})SF_SATURATING_PACK({5}, {0}, {1})";
    case Op::high_mul: return "({3})SF_HIGH_MUL({4}, {0}, {1})";
    case Op::unsigned_high_mul:
      return "({3})SF_UNSIGNED_HIGH_MUL({4}, SF_UNSIGNED({3}, {0}), SF_UNSIGNED({3}, {1}))";
    case Op::doubling_high_mul: return "SF_DOUBLING_HIGH_MUL({0}, {1})";
    case Op::widening_mul: return "SF_CONVERT({0}, {3}) * SF_CONVERT({1}, {3})";
    case Op::unsigned_min: return "({3})SF_MIN(SF_UNSIGNED({3}, {0}), SF_UNSIGNED({3}, {1}))";
    case Op::unsigned_quotient: return "({3})(SF_UNSIGNED({3}, {0}) / SF_UNSIGNED({3}, {1}))";
    case Op::unsigned_clamped_sub:
      return "({3})SF_CLAMPED_SUB(SF_UNSIGNED({3}, {0}), SF_UNSIGNED({3}, {1}))";
    case Op::clamped_add: return "SF_CLAMPED_ADD({0}, {1})";
    case Op::clamped_sub:
      return type == pair_of_codes ? "SF_PAIR_SUB({0}, {1})" : "SF_CLAMPED_SUB({0}, {1})";
    case Op::dot_add:
      return multiplies_halves(node) ? "SF_HALVES_DOT_ADD({0}, {1}, {2})"
                                     : "SF_DOT_ADD_{4}({0}, {1}, {2})";
    case Op::narrow_dot_add: return "SF_NARROW_DOT_ADD_{4}({0}, {1}, {2})";
    case Op::pair: return "SF_PAIR({0}, {1})";
    case Op::half: return "SF_HALF({0}, {1})";
    case Op::transfer_sign: return "({3})SF_TRANSFER_SIGN({4}, {0}, {1})";
    case Op::permute: return "({3})SF_PERMUTE({4}, {0}, {1}, {2})";
    case Op::permute_bytes: return "({3})SF_PERMUTE_BYTES({4}, {0}, {1})";
    case Op::real_div: return "{0} / {1}";
    case Op::real_sqrt: return "__builtin_elementwise_sqrt({0})";
    default:
      throw sf::InternalError(fmt::format("no pass has taken away '{}'", info(node->op).name));
  }
}

}  // namespace

std::string c_type(Type type) { return "sf_" + to_string(type); }

Type ValueWriter::type_for(const Interval& scalar) const {
  return {word_ == 32 && scalar.within(range_of(Element::i32)) ? Element::i32 : Element::i64};
}

Type ValueWriter::type_of(Expr node) const {
  return node->type == Type{} ? type_for(node->range) : node->type;
}

/// A ring op on scalars works in its result's type, and any other in one that holds its operands.
Type ValueWriter::working_type(Expr node) const {
  if (node->is_vector() || (info(node->op).is_ring && !node->is_bool())) return type_of(node);
  if (node->op == Op::shl_by && node->inputs[1]->range.high >= word_) return {};
  Interval all = node->range;
  for (const Expr operand : node->operands()) all = all.hull(operand->range);
  return type_for(all);
}

std::string ValueWriter::constant(std::int64_t value, Type type) const {
  if (type.element == Element::boolean)
    return type.lanes == 1 ? fmt::to_string(value)
                           : fmt::format("SF_SPLAT_BOOL({}, {})", value, type.lanes);
  if (type == pair_of_codes) return fmt::format("SF_PAIR({0}, {0})", value);
  if (type.lanes > 1 || (type.element == Element::i32 && value <= INT32_MIN))
    return fmt::format("(({}){})", c_type(type), c_integer(value));
  if (type.element == Element::i32) return c_integer(static_cast<std::int32_t>(value));
  return value == INT64_MIN ? c_integer(value)
                            : fmt::format("{}{}", value, word_ == 32 ? "LL" : "L");
}

std::string ValueWriter::expression(Expr node, const std::function<std::string(Expr)>& name) const {
  const Type type = working_type(node);
  const bool converts =
      !node->is_vector() && node->op != Op::dot_add && node->op != Op::narrow_dot_add;
  std::array<std::string, 3> operands;
  std::ranges::transform(node->operands(), operands.begin(), [&](Expr each) {
    if (!converts || each->type != Type{} || type_of(each) == type) return name(each);
    return each->constant() ? constant(each->immediate, type)
                            : fmt::format("({}){}", c_type(type), name(each));
  });
  auto& [a, b, c] = operands;
  if (node->op == Op::shuffle)
    return fmt::format("__builtin_shufflevector({}, {}, {})", a, b,
                       fmt::join(graph_.pattern_of(node), ", "));
  const bool shifts_right = node->op == Op::shr || node->op == Op::shr_by;
  if (shifts_right && type == Type{Element::i32} && node->inputs[1]->range.high >= word_)
    b = fmt::format("SF_MIN({}, 31)", b);
  return fmt::format(fmt::runtime(pattern(node, type)), a, b, c, c_type(type),
                     node->operands().back()->type.lanes, node->type.lanes, bits(type.element));
}

}  // namespace sfjit::emit
