// An ahead-of-time library, linked by `cc` and loaded, for the benchmark, the fuzzer and the tests.
#pragma once

#include "tools/common/library_caller.hpp"

namespace sfjit::tools {

class LinkedLibrary {
 public:
  using Result = CallResult;

  explicit LinkedLibrary(const sf::Trace& trace);
  /// It has one state.
  explicit LinkedLibrary(const sf::Pipeline& pipeline);

  /// One call at a time, since they share their scratch. `step` gets the name of one that faults.
  Result call(const sf::Dim3& grid, std::span<const CArgument> arguments,
              std::string* step = nullptr) const;

 private:
  LinkedLibrary(const sf::Library& library, const std::string& caller);

  SharedObject object_;
  Caller* caller_ = object_.symbol<Caller>("call");
  mutable std::vector<std::byte> state_, scratch_;
};

}  // namespace sfjit::tools
