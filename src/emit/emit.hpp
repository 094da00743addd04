// The two forms of C. Both define `int sf_kernel(sf_context*)`, as sf16_builtins.h describes.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "ir/ir.hpp"
#include "loops/function.hpp"

namespace sfjit::emit {

/// The names of a kernel's functions start with a prefix: this, unless it is to link with others.
inline constexpr const char* usual_prefix = "sf_";

inline std::string entry_name(const std::string& prefix = usual_prefix) {
  return prefix + "kernel";
}

struct Emitted {
  std::string source;
  std::int64_t scratch_bytes = 0;
  bool wraps = false;       // whether it needs -fwrapv and -fwrapv-pointer
  bool has_guards = false;  // whether it can give SF_SLOW_PATH
  /// Of vector C: whether it can give SF_FAULT, and the buffers and tables that it touches.
  bool can_fault = false;
  std::set<std::int64_t> buffers{}, tables{};
};

/// C99: one int64_t array for each value, and one loop for each op. With a name, that stands for
/// sf_kernel and is in each other symbol, so that any number of kernels link together.
Emitted portable_c(const ir::Kernel& kernel, const std::string& name = {});

/// C with Clang's vector types, for a function that has been through every pass.
Emitted vector_c(const loops::Function& function, const std::string& prefix = usual_prefix);

}  // namespace sfjit::emit
