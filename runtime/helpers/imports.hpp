// The helpers are compiled once for each width of vector, into a namespace each.
#pragma once

#include <span>

#include "jit/jit.hpp"

namespace sfjit::helpers {

namespace sse2 {
std::span<const jit::Import> imports();
}
namespace avx2 {
std::span<const jit::Import> imports();
}
namespace avx512 {
std::span<const jit::Import> imports();
}

}  // namespace sfjit::helpers
