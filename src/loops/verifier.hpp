#pragma once

#include "loops/function.hpp"

namespace sfjit::loops {

/// Throws an InternalError that names the pass if types do not agree, a value is used where it is
/// not defined, or a statement stands where it may not.
void verify(const Function& function, std::string_view after_pass);

}  // namespace sfjit::loops
