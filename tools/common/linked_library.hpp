// An ahead-of-time library, linked by `cc` and loaded, for the benchmark and the tests.
#pragma once

#include <span>
#include <variant>

#include "sfjit/kernel.hpp"
#include "tools/common/shared_object.hpp"

namespace sfjit::tools {

class LinkedLibrary {
 public:
  /// The last is a launch error.
  using Result = std::variant<sf::Counters, sf::Fault, std::string>;

  explicit LinkedLibrary(const sf::Trace& trace);

  /// One call at a time, since they share their scratch.
  Result call(const sf::Dim3& grid, std::span<const CArgument> arguments) const;

 private:
  using Caller = int(const sf::Dim3*, const CArgument*, std::int64_t* numbers, const char** words);

  SharedObject object_;
  Caller* caller_;
};

}  // namespace sfjit::tools
