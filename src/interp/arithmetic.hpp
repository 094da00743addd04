// The oracle's arithmetic, written straight from docs/semantics.md. Nothing that generated code
// runs may use it, or comparing the two would prove nothing.
#pragma once

#include <cstdint>

#include "ir/ir.hpp"

namespace sfjit::interp {

/// One lane of an elementwise op whose result has the type `result`. The events that it raises
/// are added to the set `events`. The divisor of `//` and `%` is not 0.
std::int64_t evaluate(ir::Opcode opcode, ir::DType result, std::int64_t a, std::int64_t b,
                      std::int64_t c, unsigned& events);

/// The same before an int wraps.
__int128_t exact_result(ir::Opcode opcode, ir::DType type, __int128_t a, __int128_t b, __int128_t c,
                        unsigned& events);

}  // namespace sfjit::interp
