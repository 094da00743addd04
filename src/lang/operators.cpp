#include "lang/operators.hpp"

#include <algorithm>

#include "lang/context.hpp"
#include "lang/numbers.hpp"
#include "lang/objects.hpp"
#include "lang/traced.hpp"

namespace sfjit::lang {
namespace {

using ir::Opcode;

// In the order of Operator.
constexpr auto operator_table = std::to_array<OperatorInfo>({
    {"|", 1, Opcode::bit_or},
    {"^", 2, Opcode::bit_xor},
    {"&", 3, Opcode::bit_and},
    {"<<", 4, Opcode::shl},
    {">>", 4, Opcode::shr},
    {"+", 5, Opcode::add},
    {"-", 5, Opcode::sub},
    {"*", 6, Opcode::mul},
    {"/", 6, Opcode::div},
    {"//", 6, Opcode::floordiv},
    {"%", 6, Opcode::mod},
    {"**", 0, {}},
    {"<", 0, Opcode::lt},
    {"<=", 0, Opcode::le},
    {">", 0, Opcode::gt},
    {">=", 0, Opcode::ge},
    {"==", 0, Opcode::eq},
    {"!=", 0, Opcode::ne},
    {"in", 0, {}},
    {"not in", 0, {}},
    {"is", 0, {}},
    {"is not", 0, {}},
});

bool on_device(const Value& value) { return value.as<Traced>() || value.as<Code>(); }

[[noreturn]] void mismatch(Context& context, Operator op, const Value& a, const Value& b) {
  context.fail("'{}' cannot take {} and {}", info(op).spelling, a.type_name(), b.type_name());
}

bool equal(Context& context, const Value& a, const Value& b) {
  const Context::Descent descent(context);
  return context.truth(binary(context, Operator::equal, a, b));
}

bool identical(Context& context, const Value& a, const Value& b) {
  if (a.type_name() != b.type_name()) return false;
  if (const auto* traced = a.as<Traced>()) return traced->id == b.as<Traced>()->id;
  return a.object() || a.is_none() ? a.object() == b.object() : equal(context, a, b);
}

bool holds(Operator op, std::partial_ordering order) {
  switch (op) {
    case Operator::less: return order < 0;
    case Operator::less_equal: return order <= 0;
    case Operator::greater: return order > 0;
    case Operator::greater_equal: return order >= 0;
    case Operator::equal: return order == 0;
    default: return order != 0;
  }
}

bool compare_sequences(Context& context, Operator op, const Values& a, const Values& b) {
  for (std::size_t at = 0; at < a.size() && at < b.size(); ++at) {
    if (equal(context, a[at], b[at])) continue;
    if (op == Operator::equal || op == Operator::not_equal) return op == Operator::not_equal;
    const Context::Descent descent(context);
    return context.truth(binary(context, op, a[at], b[at]));
  }
  return holds(op, a.size() <=> b.size());
}

bool equal_dicts(Context& context, const Dict& a, const Dict& b) {
  return a.length() == b.length() && std::ranges::all_of(a.entries(), [&](const auto& entry) {
           const Value* other = b.find(context, entry.first);
           return other && equal(context, entry.second, *other);
         });
}

bool equal_unordered(Context& context, const Value& a, const Value& b) {
  if (const auto *x = a.object<Dict>(), *y = b.object<Dict>(); x && y)
    return equal_dicts(context, *x, *y);
  if (const auto *x = a.object<Range>(), *y = b.object<Range>(); x && y)
    return x->numbers == y->numbers;
  return identical(context, a, b);
}

bool compare(Context& context, Operator op, const Value& a, const Value& b) {
  if (is_number(a) && is_number(b)) return holds(op, compare_numbers(context, a, b));
  if (const auto *x = a.object<String>(), *y = b.object<String>(); x && y) {
    context.charge(std::ssize(x->text) / 64);
    return holds(op, x->text <=> y->text);
  }
  if (const auto *x = a.object<Sequence>(), *y = b.object<Sequence>();
      x && y && x->is_list == y->is_list) {
    return compare_sequences(context, op, x->items, y->items);
  }
  if (op != Operator::equal && op != Operator::not_equal) mismatch(context, op, a, b);
  return equal_unordered(context, a, b) == (op == Operator::equal);
}

bool contains(Context& context, const Value& container, const Value& item) {
  if (const auto* dict = container.object<Dict>()) return dict->find(context, item) != nullptr;
  if (const auto* string = container.object<String>()) {
    const std::string& part = context.string(item, "the left side of 'in'");
    context.charge(std::ssize(string->text) * (std::ssize(part) / 64 + 1) / 8);
    return string->text.find(part) != std::string::npos;
  }
  return std::ranges::any_of(context.items(container),
                             [&](const Value& each) { return equal(context, item, each); });
}

/// `first` repeated `times` times, then `second`.
template <class Items>
Items joined(Context& context, const Items& first, std::int64_t times, const Items& second) {
  times = first.empty() ? 0 : std::max<std::int64_t>(times, 0);
  const __int128_t size = __int128_t{times} * std::ssize(first) + std::ssize(second);
  context.check_size(static_cast<std::int64_t>(std::min<__int128_t>(size, INT64_MAX)));
  context.charge(static_cast<std::int64_t>(size));
  Items result;
  for (; times > 0; --times) result.insert(result.end(), first.begin(), first.end());
  result.insert(result.end(), second.begin(), second.end());
  return result;
}

std::optional<Value> join_or_repeat(Context& context, Operator op, const Value& a, const Value& b) {
  const bool repeats = op == Operator::multiply && b.integer();
  const std::int64_t times = b.integer().value_or(0);
  if (const auto* x = a.object<Sequence>()) {
    if (repeats) return make<Sequence>(joined(context, x->items, times, {}), x->is_list);
    const auto* y = b.object<Sequence>();
    if (op == Operator::add && y && y->is_list == x->is_list) {
      return make<Sequence>(joined(context, x->items, 1, y->items), x->is_list);
    }
  } else if (const auto* x = a.object<String>()) {
    if (repeats) return make<String>(joined(context, x->text, times, {}));
    const auto* y = b.object<String>();
    if (op == Operator::add && y) return make<String>(joined(context, x->text, 1, y->text));
  } else if (op == Operator::multiply && a.integer() && b.object()) {
    return join_or_repeat(context, op, b, a);
  }
  return std::nullopt;
}

}  // namespace

const OperatorInfo& info(Operator op) { return operator_table[static_cast<std::size_t>(op)]; }

std::optional<Operator> find_operator(std::string_view spelling) {
  const auto* const found = std::ranges::find(operator_table, spelling, &OperatorInfo::spelling);
  if (found == operator_table.end()) return std::nullopt;
  return static_cast<Operator>(found - operator_table.begin());
}

Value binary(Context& context, Operator op, const Value& a, const Value& b) {
  if (op == Operator::is || op == Operator::is_not)
    return identical(context, a, b) == (op == Operator::is);
  if (op == Operator::in || op == Operator::not_in)
    return contains(context, b, a) == (op == Operator::in);
  if (const auto opcode = info(op).opcode; opcode && (a.object<Memory>() || b.object<Memory>()))
    return make<Memory>(
        context.builder().pointer_arithmetic(*opcode, context.item(a), context.item(b)));
  if (on_device(a) || on_device(b)) {
    const auto opcode = info(op).opcode;
    const auto usable = [](const Value& value) { return on_device(value) || is_number(value); };
    if (!opcode || !usable(a) || !usable(b)) mismatch(context, op, a, b);
    return context.apply(*opcode, std::array{a, b});
  }
  if (op >= Operator::less) return compare(context, op, a, b);
  const auto result = is_number(a) && is_number(b) ? arithmetic(context, op, a, b)
                                                   : join_or_repeat(context, op, a, b);
  if (!result) mismatch(context, op, a, b);
  return *result;
}

Value unary(Context& context, UnaryOperator op, const Value& a) {
  if (op == UnaryOperator::logical_not) return !context.truth(a);
  if (on_device(a) && op != UnaryOperator::plus) {
    const Opcode opcode = op == UnaryOperator::negate   ? Opcode::neg
                          : op == UnaryOperator::invert ? Opcode::bit_not
                                                        : Opcode::abs;
    return context.apply(opcode, std::array{a});
  }
  if (const auto result = is_number(a) ? arithmetic(context, op, a) : std::nullopt) return *result;
  constexpr std::array spellings{"unary '-'", "unary '+'", "'~'", "'not'", "abs()"};
  context.fail("{} cannot take {}", spellings[static_cast<std::size_t>(op)], a.type_name());
}

}  // namespace sfjit::lang
