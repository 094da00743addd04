// Arithmetic among host numbers, as Python does it, but with integers held to 64 bits.
#pragma once

#include <compare>
#include <optional>

#include "lang/operators.hpp"
#include "number/rational.hpp"

namespace sfjit::lang {

bool is_number(const Value& value);

/// Nothing where the operator does not take these types.
std::optional<Value> arithmetic(Context& context, Operator op, const Value& a, const Value& b);
std::optional<Value> arithmetic(Context& context, UnaryOperator op, const Value& a);
/// Exact, whatever the types.
std::partial_ordering compare_numbers(Context& context, const Value& a, const Value& b);

/// These refuse what is no number, and `to_rational` also NaN and the infinities.
double to_double(Context& context, const Value& value);
Rational to_rational(Context& context, const Value& value);

}  // namespace sfjit::lang
