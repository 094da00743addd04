#include "runtime/builtins/exports.hpp"

#include <array>

#include "runtime/builtins/common.hpp"

namespace sfjit::builtins::SFJIT_ISA {

std::span<const Export> exports() {
#define SFJIT_EXPORT(result, name, parameters) Export{#name, reinterpret_cast<void (*)()>(&(name))},
  static const std::array table{SF_HELPERS(SFJIT_EXPORT)};
#undef SFJIT_EXPORT
  return table;
}

}  // namespace sfjit::builtins::SFJIT_ISA
