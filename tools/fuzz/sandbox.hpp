// Runs trials in a child process, so that a crash or a hang is a finding and the run goes on.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <span>
#include <string_view>

#include "tools/fuzz/trial.hpp"

namespace sfjit::fuzz {

inline constexpr std::string_view hang = "the backend hangs";

class Sandbox {
 public:
  using Clock = std::chrono::steady_clock;

  Sandbox(Tamper tamper, Clock::duration patience)
      : tamper_(std::move(tamper)), patience_(patience) {}
  ~Sandbox() { stop(); }
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  void start(const Case& tested);
  void start(const Drawn& drawn);
  /// Waits for the trial that was started.
  Verdict finish();
  Verdict run(const Case& tested) {
    start(tested);
    return finish();
  }

  /// Waits until one of the started sandboxes can finish at once, and gives its position.
  static std::size_t first_ready(std::span<Sandbox* const> sandboxes);

 private:
  void spawn();
  void send(std::string_view request);
  /// Gives the child's wait status.
  int stop();

  Tamper tamper_;
  Clock::duration patience_;
  Clock::time_point deadline_;
  pid_t child_ = 0;
  int socket_ = -1;
};

}  // namespace sfjit::fuzz
