// The names that the language comes with.
#pragma once

#include "lang/objects.hpp"

namespace sfjit::lang {

void add_builtins(Scope& scope);
Value math_module();
Value fraction_class();
Value decimal_class();
Value sf_module();

}  // namespace sfjit::lang
