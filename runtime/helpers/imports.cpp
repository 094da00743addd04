#include "runtime/helpers/imports.hpp"

#include "runtime/helpers/common.hpp"

namespace sfjit::helpers::SFJIT_ISA {

std::span<const jit::Import> imports() {
#define SFJIT_IMPORT(result, name, parameters) \
  jit::Import{#name, reinterpret_cast<void (*)()>(&(name))},
  static const std::array table{SF_HELPERS(SFJIT_IMPORT)};
#undef SFJIT_IMPORT
  return table;
}

}  // namespace sfjit::helpers::SFJIT_ISA
