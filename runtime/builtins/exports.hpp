// The helpers are compiled once for each width of vector, into a namespace each.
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

}  // namespace sfjit::builtins
