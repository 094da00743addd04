#pragma once

#include <string>

#include "ir/ir.hpp"

namespace sfjit::emit {

/// One lane of an elementwise op as a C expression over {0}, {1} and {2}. An op with events
/// counts each of them {3} times. Bools are 0 or 1.
std::string scalar_pattern(ir::Opcode opcode, ir::DType result);

}  // namespace sfjit::emit
