// An ahead-of-time library, linked by `cc` and loaded, for the benchmark, the fuzzer and the tests.
#pragma once

#include <span>
#include <variant>

#include "sfjit/pipeline.hpp"
#include "tools/common/shared_object.hpp"

namespace sfjit::tools {

class LinkedLibrary {
 public:
  /// The last is a launch error.
  using Result = std::variant<sf::Counters, sf::Fault, std::string>;

  explicit LinkedLibrary(const sf::Trace& trace);
  /// It has one state. A call's arguments are its inputs and its outputs, and the grid is not used.
  explicit LinkedLibrary(const sf::Pipeline& pipeline);

  /// One call at a time, since they share their scratch. `step` gets the name of one that faults.
  Result call(const sf::Dim3& grid, std::span<const CArgument> arguments,
              std::string* step = nullptr) const;

 private:
  using Caller = int(const sf::Dim3*, const CArgument*, std::int64_t* numbers, const char** words);

  SharedObject object_;
  Caller* caller_ = object_.symbol<Caller>("call");
};

}  // namespace sfjit::tools
