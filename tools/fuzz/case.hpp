// A kernel with its launches, and the reproducer file that holds one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "domains/bounds.hpp"
#include "ir/ir.hpp"

namespace sfjit::fuzz {

/// A scalar, or a buffer that lies within one of the launch's blocks of memory.
struct CaseArgument {
  std::int64_t value = 0;  // a buffer's size
  std::int64_t block = -1, start = 0;
  std::optional<domains::Span> range{};  // for a proof

  bool is_buffer() const { return block >= 0; }
};

/// Memory that buffers of one type lie in.
struct MemoryBlock {
  ElementType type = ElementType::sf16;
  std::vector<std::int64_t> elements{};
};

struct Launch {
  sf::Dim3 grid;
  std::vector<MemoryBlock> memory{};
  std::vector<CaseArgument> arguments{};
  bool guard_after = true;  // whether a guard page follows each block directly, or precedes it
  int threads = 1;
};

struct Case {
  ir::Kernel kernel;
  std::vector<Launch> launches{};
  sf::Backend backend = sf::Backend::jit;  // interp leaves only the proofs to check
  std::string finding{};                   // what was wrong when it was saved
  std::string core{};                      // if it is not empty, it runs as firmware for that
};

std::size_t op_count(const ir::Kernel& kernel);

/// The newest. Version 2 has IR of version 2, and with it memory that holds ints.
inline constexpr int reproducer_version = 2;

std::string to_reproducer(const Case& saved);
/// A malformed file is an InputError, or a CompileError where its IR is at fault.
Case from_reproducer(std::string_view text, const std::string& name);

}  // namespace sfjit::fuzz
