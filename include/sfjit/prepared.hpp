// Launches for a real-time thread, such as an audio callback.
#pragma once

#include <concepts>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "sfjit/launch.hpp"

namespace sf {

namespace detail {
/// A span, a vector or an array of 32-bit or 64-bit signed integers.
template <class Memory>
concept WideInts = requires(Memory& memory) {
  requires std::signed_integral<std::remove_cvref_t<decltype(*std::data(memory))>>;
  requires sizeof *std::data(memory) >= 4;
};
}  // namespace detail

/// What a launch would have returned or thrown.
struct RunResult {
  Counters counters;            ///< Zero unless it ran to its end.
  std::optional<Event> raised;  ///< The event that the policy makes an error.
  std::optional<Fault> fault;
  bool cancelled = false;

  bool ok() const { return !raised && !fault && !cancelled; }
};

/// A launch whose tracing, tuning and compiling are done: see Kernel::prepare. It keeps its code,
/// its arguments, its grid and the policy that it was prepared under, in which warning means
/// ignoring. One thread at a time may use it.
///
/// Its setters and `run` do not allocate, lock or make a system call, unless a setter throws.
class PreparedLaunch {
 public:
  PreparedLaunch(PreparedLaunch&&) noexcept;
  PreparedLaunch& operator=(PreparedLaunch&&) noexcept;
  ~PreparedLaunch();

  /// Borrows the host's memory, of any size, for a buffer of sf16 or int16. It may not overlap
  /// what a buffer of another type has at the time.
  void set_memory(std::string_view name, std::span<std::int16_t> memory);
  /// The same, for a buffer that the kernel never stores to.
  void set_input(std::string_view name, std::span<const std::int16_t> memory);
  /// Both again, for a buffer of int32 or int64.
  template <detail::WideInts Memory>
  void set_memory(std::string_view name, Memory&& memory) {
    borrow(name, std::data(memory), std::size(memory), sizeof *std::data(memory), true);
  }
  template <detail::WideInts Memory>
  void set_input(std::string_view name, const Memory& memory) {
    borrow(name, const_cast<void*>(static_cast<const void*>(std::data(memory))), std::size(memory),
           sizeof *std::data(memory), false);
  }
  /// An int, an sf16 scalar or a borrowed Buffer, as it was prepared. A constexpr cannot change.
  void set(std::string_view name, const Argument& value);
  /// A grid that was given as a function is evaluated only once, when it is prepared.
  void set_grid(const Dim3& grid);

  /// Runs on the calling thread alone.
  [[nodiscard]] RunResult run(const Cancellation* cancellation = nullptr) noexcept;

  /// Its grid, block and tuned config, and what preparing it took.
  const LaunchInfo& info() const;

 private:
  friend class Kernel;
  class State;

  explicit PreparedLaunch(std::unique_ptr<State> state);
  State& state() const;
  void borrow(std::string_view name, void* data, std::size_t size, int element_bytes,
              bool is_writable);

  std::unique_ptr<State> state_;
};

}  // namespace sf
