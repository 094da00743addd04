// What the operators mean on each kind of value.
#pragma once

#include <optional>
#include <string_view>

#include "ir/ir.hpp"
#include "lang/value.hpp"

namespace sfjit::lang {

// clang-format off
enum class Operator {
  bit_or, bit_xor, bit_and, shift_left, shift_right, add, subtract, multiply, divide, floor_divide,
  modulo, power, less, less_equal, greater, greater_equal, equal, not_equal, in, not_in, is, is_not,
};
// clang-format on

enum class UnaryOperator { negate, plus, invert, logical_not, absolute };

struct OperatorInfo {
  std::string_view spelling;
  int precedence;                    // 0 unless it is left-associative arithmetic
  std::optional<ir::Opcode> opcode;  // on traced values
};

const OperatorInfo& info(Operator op);
std::optional<Operator> find_operator(std::string_view spelling);

Value binary(Context& context, Operator op, const Value& a, const Value& b);
Value unary(Context& context, UnaryOperator op, const Value& a);

}  // namespace sfjit::lang
