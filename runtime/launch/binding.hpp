// Matches a launch's arguments to a kernel's parameters, and makes the checks that need no trace.
#pragma once

#include <boost/container/small_vector.hpp>
#include <span>

#include "ir/execution.hpp"
#include "sfjit/kernel.hpp"
#include "sfjit/policy.hpp"
#include "trace/definition.hpp"

namespace sfjit::runtime {

/// Holds a usual kernel's arguments without allocating.
template <class T>
using PerParameter = boost::container::small_vector<T, 24>;

struct BoundArgument {
  trace::Kind kind = trace::Kind::integer;
  std::int64_t value = 0;  // a buffer's size, an int, an sf16 code, or the bits of a float
  const sf::Buffer* buffer = nullptr;
  std::string_view text{};
  const sf::Literal* literal = nullptr;  // that an sf16 scalar was quantized from
};

/// Checks an argument, and quantizes it. Only an error or a warning allocates.
BoundArgument bind(const trace::Parameter& declared, const sf::Argument& argument,
                   const sf::Policy& policy);
void check_buffer_size(std::string_view name, std::int64_t size);
void check_grid(const sf::Dim3& grid);

/// The addresses of a buffer. Any other argument has none.
Interval bytes_of(const ir::RawArgument& argument, ElementType type);
/// Refuses an argument for the parameter `at` that overlaps another's buffer of a different type.
void check_overlaps(const ir::Kernel& kernel, std::span<const ir::RawArgument> arguments,
                    std::size_t at, const ir::RawArgument& argument);

class Binding {
 public:
  /// Refers to the definition and to the arguments' buffers.
  Binding(const trace::Definition& definition, std::span<const sf::Argument> arguments);

  /// Fills what the launch did not pass: from the config, and else from the defaults.
  void complete(const sf::Config* config);

  PerParameter<trace::StaticArgument> static_arguments() const;
  /// Those of the parameters that are no constexprs.
  PerParameter<ir::RawArgument> dynamic_arguments() const;
  PerParameter<BoundArgument> bound_arguments() const;
  std::vector<sf::Buffer> buffers() const;
  /// Positions among the dynamic arguments.
  PerParameter<std::size_t> read_only_buffers() const;
  /// Refers to these from now on, in the order of `buffers()`.
  void replace_buffers(std::span<const sf::Buffer> buffers);
  std::vector<std::int64_t> scalars() const;
  sf::Device device() const;
  /// What tells one tuning from another.
  std::vector<std::int64_t> tuning_key() const;

  /// Evaluates and checks them.
  sf::Dim3 grid(const sf::Launch& how) const;
  std::optional<sf::Dim3> block(const sf::Launch& how) const;

 private:
  struct Slot : BoundArgument {
    bool filled = false;
  };

  void fill(std::size_t parameter, const sf::Argument& argument);
  sf::Dim3 size_of(const sf::Extent& extent) const;

  const trace::Definition& definition_;
  PerParameter<Slot> slots_;
};

}  // namespace sfjit::runtime
