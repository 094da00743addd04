// An ahead-of-time library, linked by `cc` and loaded, for the benchmark and the tests.
#pragma once

#include <memory>
#include <span>
#include <variant>

#include "sfjit/kernel.hpp"

namespace sfjit::tools {

class LinkedLibrary {
 public:
  /// A buffer and its size, or in `value` alone an int or a code.
  struct Argument {
    void* data;
    std::int64_t value;
  };
  /// The last is a launch error.
  using Result = std::variant<sf::Counters, sf::Fault, std::string>;

  explicit LinkedLibrary(const sf::Trace& trace);

  /// One call at a time, since they share their scratch.
  Result call(const sf::Dim3& grid, std::span<const Argument> arguments) const;

 private:
  std::shared_ptr<void> handle_;
  void* caller_ = nullptr;
};

}  // namespace sfjit::tools
