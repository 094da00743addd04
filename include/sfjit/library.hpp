// Kernels that are compiled ahead of time, for programs that do not link sfjit.
#pragma once

#include <filesystem>
#include <string>

#include "sfjit/cancellation.hpp"

namespace sf {

/// For code that is to run somewhere else.
struct CodeOptions {
  /// Of the C function. A library needs one, portable C may have one, and no other form does.
  std::string name{};
  /// x86-64, x86-64-v2, x86-64-v3, x86-64-v4 or aarch64. Empty or "native" is the JIT's own.
  std::string target{};
  const Cancellation* cancellation = nullptr;

  /// Refuses an unknown target, and a name that a function cannot have in both C and C++.
  void check() const;
};

/// One kernel as a C function, which needs nothing but the C library.
struct Library {
  std::string name;
  std::string header;   ///< The text of NAME.h.
  std::string archive;  ///< The bytes of libNAME.a.

  /// Writes both files, and makes the folder if it is missing. A failure is a std::system_error,
  /// and leaves files that were there as they were.
  void save(const std::filesystem::path& folder) const;
};

}  // namespace sf
