#include "sfjit/result.hpp"
#include "sfjit/number.hpp"

#include <array>

#include "runtime/builtins/cycles.hpp"

namespace sf {

std::uint64_t Counters::cycles() const { return sfjit::builtins::cycles_of(*this); }

const char* to_string(FaultKind kind) {
  constexpr std::array names{"load_out_of_bounds",        "store_out_of_bounds",
                             "shared_load_out_of_bounds", "shared_store_out_of_bounds",
                             "integer_division_by_zero",  "table_load_out_of_bounds"};
  return names.at(static_cast<std::size_t>(kind));
}

const char* to_string(ElementType type) {
  constexpr std::array names{"sf16", "int16", "int32", "int64"};
  return names.at(static_cast<std::size_t>(type));
}

const char* to_string(Backend backend) {
  constexpr std::array names{"jit", "portable", "interp"};
  return names.at(static_cast<std::size_t>(backend));
}

const char* to_string(CacheOutcome outcome) {
  constexpr std::array names{"none", "miss", "disk", "memory"};
  return names.at(static_cast<std::size_t>(outcome));
}

}  // namespace sf
