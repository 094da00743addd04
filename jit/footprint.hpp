// What a function of a static library takes, once it is linked.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace sfjit::jit {

struct Footprint {
  std::int64_t flash = 0;  // the sections that it reaches
  std::int64_t stack = 0;  // its deepest chain of calls
};

/// The archive's objects need a section for each function, and `.stack_sizes`. Only `launchers`
/// call through pointers, and only to functions that their own callers name.
Footprint footprint(std::string_view archive, std::span<const std::string> entries,
                    std::span<const std::string> launchers);

}  // namespace sfjit::jit
