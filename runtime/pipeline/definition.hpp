// What a pipeline is: some stretches of memory, and launches on views of them. It is what a
// recording gives and a file holds, and has neither code nor state.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "ir/execution.hpp"
#include "runtime/launch/compilation.hpp"
#include "sfjit/pipeline.hpp"
#include "sfjit/policy.hpp"

namespace sfjit::pipeline {

struct Storage {
  enum class Role : std::uint8_t { input, constant, state, temporary };

  Role role = Role::temporary;
  ElementType type = ElementType::sf16;
  std::int64_t size = 0;
  /// Of a constant, or of a temporary as each call starts. None stands for zeros.
  std::optional<sf::Buffer> contents{};

  std::int64_t bytes() const { return size * size_in_bytes(type); }
  bool is_writable() const { return role == Role::state || role == Role::temporary; }
};

/// Some elements of a storage.
struct View {
  std::size_t storage = 0;
  std::int64_t start = 0, size = 0;

  auto operator<=>(const View&) const = default;
  Interval elements() const { return {start, start + size - 1}; }
  bool overlaps(const View& other) const {
    return storage == other.storage && !elements().meet(other.elements()).empty();
  }
};

struct Argument {
  std::optional<View> view{};
  std::int64_t value = 0;  // as in ir::RawArgument
  double rounded_off = 0;  // from an sf16 scalar, in codes
};

/// The kinds of event that a launch can raise.
inline constexpr std::array policy_kinds{&sf::Policy::invalid, &sf::Policy::divide,
                                         &sf::Policy::over};

struct Step {
  std::size_t kernel = 0;
  std::string label{};
  sf::Dim3 grid{};
  std::vector<Argument> arguments{};
  /// The actions that the recorded function itself chose, by `policy_kinds`.
  std::array<std::optional<sf::Action>, policy_kinds.size()> actions{};

  /// Its scalars and the sizes of its buffers, with no memory behind them.
  std::vector<ir::RawArgument> sizes() const;
  sf::Policy policy_within(sf::Policy callers) const;
};

struct Definition {
  std::string name;
  std::vector<Storage> storages{};
  std::vector<sf::Port> inputs{}, outputs{};
  std::vector<View> input_views{}, output_views{};  // an input is all of its storage
  sf::Returned returned = sf::Returned::one;
  std::vector<runtime::SharedKernel> kernels{};
  std::vector<Step> steps{};

  const ir::Kernel& kernel_of(const Step& step) const { return *kernels[step.kernel]; }
  std::string step_name(std::size_t index) const;
};

/// Refuses one that is over a limit, or whose parts do not fit together. What passes is safe to
/// run.
void verify(const Definition& pipeline);

}  // namespace sfjit::pipeline
