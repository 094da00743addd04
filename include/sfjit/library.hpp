// Kernels that are compiled ahead of time, for programs that do not link sfjit.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "sfjit/cancellation.hpp"

namespace sf {

/// For code that is to run somewhere else.
struct CodeOptions {
  /// Of the C function. A library needs one, portable C may have one, and no other form does.
  std::string name{};
  /// x86-64, x86-64-v2, x86-64-v3, x86-64-v4, aarch64, cortex-m4 or cortex-m55. Empty or "native"
  /// is the JIT's own.
  std::string target{};
  const Cancellation* cancellation = nullptr;
  /// A library whose Footprint::ram is more than this many bytes is refused.
  std::optional<std::int64_t> ram{};

  /// Refuses an unknown target, and a name that a function cannot have in both C and C++.
  void check() const;
};

/// The memory that a library takes, in bytes.
struct Footprint {
  std::int64_t flash = 0;  ///< Code and constants, as a linker that drops unused sections keeps.
  std::int64_t state = 0, scratch = 0, stack = 0;

  std::int64_t ram() const { return state + scratch + stack; }
};

/// As in "2310 bytes of flash and 640 of RAM (state 0, scratch 8, stack 632)".
std::string to_string(const Footprint& footprint);

/// One kernel as a C function, which needs nothing but the C library.
struct Library {
  std::string name;
  std::string header;   ///< The text of NAME.h.
  std::string archive;  ///< The bytes of libNAME.a.
  Footprint footprint{};

  /// Writes both files, and makes the folder if it is missing. A failure is a std::system_error,
  /// and leaves files that were there as they were.
  void save(const std::filesystem::path& folder) const;
};

}  // namespace sf
