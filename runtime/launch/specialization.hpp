#pragma once

#include <array>
#include <atomic>

#include "runtime/launch/executable.hpp"
#include "trace/definition.hpp"

namespace sfjit::runtime {

/// The kernel for one set of argument kinds, constexpr values and block.
class Specialization {
 public:
  /// Traces. A literal that the policy makes an error ends the trace; other events wait.
  Specialization(const trace::Definition& definition,
                 std::span<const trace::StaticArgument> arguments, std::optional<sf::Dim3> block,
                 const sf::Cancellation* cancellation);

  const SharedKernel& kernel() const { return kernel_; }
  const std::shared_ptr<const sf::Signature>& signature() const { return signature_; }
  bool is_stored(std::size_t parameter) const {
    return signature_->parameters[parameter].is_stored;
  }
  /// Refuses read-only memory for a parameter of the trace that the kernel stores to.
  void check_not_stored(std::size_t parameter) const;

  /// For each use. It warns the first time that it may, and raises every time, so that a trace made
  /// under a lenient policy does not get past a strict one.
  void apply_policy(bool may_warn);

  /// Compiles it the first time, and says in `info` what that took.
  const Executable& executable(sf::Backend backend, const sf::Cancellation* cancellation,
                               sf::LaunchInfo& info);

 private:
  SharedKernel kernel_;
  std::shared_ptr<const sf::Signature> signature_;
  std::vector<trace::LiteralEvent> literal_events_;
  std::vector<std::string> warnings_;
  std::atomic<bool> has_warned_ = false;
  std::array<WriteOnce<Executable>, 3> executables_;  // by backend
};

}  // namespace sfjit::runtime
