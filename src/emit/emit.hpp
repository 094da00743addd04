// The two forms of C. Both define `int sf_kernel(sf_context*)`, as sf16_builtins.h describes.
#pragma once

#include <cstdint>
#include <string>

#include "ir/ir.hpp"
#include "loops/function.hpp"

namespace sfjit::emit {

inline constexpr const char* entry_name = "sf_kernel";

struct Emitted {
  std::string source;
  std::int64_t scratch_bytes = 0;
  bool wraps = false;       // whether it needs -fwrapv and -fwrapv-pointer
  bool has_guards = false;  // whether it can give SF_SLOW_PATH
};

/// C99: one int64_t array for each value, and one loop for each op.
Emitted portable_c(const ir::Kernel& kernel);

/// C with Clang's vector types, for a function that has been through every pass.
Emitted vector_c(const loops::Function& function);

}  // namespace sfjit::emit
