// What every backend is given, and what it gives back.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ir/ir.hpp"
#include "sfjit/cancellation.hpp"

namespace sfjit::ir {

/// The argument of one parameter.
struct RawArgument {
  void* data = nullptr;
  std::int64_t value = 0;  // a buffer's size, an int, or an sf16 code
};

struct Invocation {
  sf::Dim3 grid;
  std::span<const RawArgument> arguments;
  const sf::Cancellation* cancellation = nullptr;

  std::int64_t programs() const { return grid.x * grid.y * grid.z; }
};

/// Of the memory that an access reads or writes, in elements.
inline std::int64_t memory_size(const Kernel& kernel, const Op& access, const Invocation& launch) {
  return access.is_on_buffer() ? launch.arguments[access.immediate].value
                               : kernel.fixed_size(access).value_or(0);
}

/// A fault is a result like any other, until the runtime raises it.
struct Trap {
  ValueId op = no_value;
  sf::Dim3 program;
  std::int64_t offset = 0;
};

struct Outcome {
  sf::Counters counters;  // meaningless after a trap
  std::optional<Trap> trap;
  bool cancelled = false;
  int threads = 1;
};

inline sf::Fault to_fault(const Kernel& kernel, const Trap& trap) {
  const Op& op = kernel[trap.op];
  return {fault_kind(op), trap.program, op.place.line,
          op.is_division() ? std::nullopt : std::optional(trap.offset)};
}

}  // namespace sfjit::ir
