// The names that the language comes with.
#pragma once

#include "lang/objects.hpp"
#include "support/elements.hpp"

namespace sfjit::lang {

void add_builtins(Scope& scope);
Value math_module();
Value fraction_class();
Value decimal_class();
Value sf_module();

/// What a `dtype` argument names, where None is sf16, and the reverse.
ElementType element_type(Context& context, const Value& dtype);
Value dtype_value(Context& context, ElementType element);

}  // namespace sfjit::lang
