// The helpers are compiled once for each instruction set, into a namespace each.
#pragma once

#include <span>

namespace sfjit::builtins {

struct Export {
  const char* name;
  void (*address)();
};

namespace sse2 {
std::span<const Export> exports();
}
namespace avx2 {
std::span<const Export> exports();
}
namespace avx512 {
std::span<const Export> exports();
}
namespace neon {
std::span<const Export> exports();
}

}  // namespace sfjit::builtins
