// A library for Cortex-M, linked into firmware by arm-none-eabi-gcc and run on one of qemu's
// boards.
#pragma once

#include "tools/common/library_caller.hpp"
#include "tools/common/process.hpp"

namespace sfjit::tools {

inline constexpr std::array<const char*, 2> emulated_cores{"cortex-m4", "cortex-m55"};

class EmulatedLibrary {
 public:
  struct Call {
    sf::Dim3 grid;
    std::vector<CArgument> arguments;
    /// What those point into. It is copied to the board and back.
    std::vector<std::span<std::byte>> memory;
  };
  struct Reply {
    CallResult result;
    std::string step;  // of a pipeline, if one has faulted
  };

  /// Throws an InputError unless the compiler and the emulator are there.
  static void check_tools();

  /// The library is named "kernel", and `caller` is its `caller_of`.
  EmulatedLibrary(const sf::Library& library, const std::string& core, const std::string& caller);

  /// Whether the board has room for the library and a call's memory.
  bool fits(const Call& call) const;
  /// Each starts from the state that the last run has left. It is an sf::DeviceError if the core
  /// faults, or if the library takes more stack or scratch than it states.
  std::vector<Reply> run(std::span<const Call> calls);

 private:
  sf::Footprint footprint_;
  std::string core_;
  TemporaryFolder folder_;
  std::vector<std::byte> state_;
};

}  // namespace sfjit::tools
