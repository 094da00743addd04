#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace sfjit::files {

/// A wrong command line, or a file that cannot be read or written. Programs exit with 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace sfjit::files
