// A kernel before tracing, whether it came from C++, from the kernel language or from IR text.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/ir.hpp"
#include "sfjit/cancellation.hpp"
#include "sfjit/kernel.hpp"
#include "trace/builder.hpp"

namespace sfjit::trace {

/// The last four are constexprs.
enum class Kind : std::uint8_t {
  buffer = 1,
  integer = 2,
  sf16 = 4,
  host_integer = 8,
  host_float = 16,
  host_string = 32,
  host_bool = 64,
};

template <class... Kinds>
constexpr unsigned kinds(Kinds... each) {
  return (static_cast<unsigned>(each) | ...);
}

inline constexpr unsigned any_constexpr =
    kinds(Kind::host_integer, Kind::host_float, Kind::host_string, Kind::host_bool);
constexpr bool is_constexpr(Kind kind) { return (kinds(kind) & any_constexpr) != 0; }

constexpr Kind kind_of(ir::ParameterKind kind) {
  return std::array{Kind::buffer, Kind::integer, Kind::sf16}[static_cast<std::size_t>(kind)];
}

struct Parameter {
  std::string name;
  unsigned accepts = kinds(Kind::buffer, Kind::integer, Kind::sf16);
  std::optional<sf::Argument> fallback{};
  std::shared_ptr<const void> fallback_owner{};  // of the string that it refers to
  std::optional<ElementType> element{};          // if it takes buffers of one type only

  bool is_constexpr() const { return (accepts & any_constexpr) != 0; }
};

/// For a kernel that is already traced.
Parameter parameter_for(const ir::Parameter& traced);

/// All that a trace knows of an argument.
struct StaticArgument {
  Kind kind = Kind::buffer;
  ElementType element = ElementType::sf16;  // of a buffer
  std::int64_t constant = 0;                // an integer, a bool, or the bits of a float
  std::string text{};

  auto operator<=>(const StaticArgument&) const = default;
};

struct Request {
  std::span<const StaticArgument> arguments;
  std::optional<sf::Dim3> block;
  LiteralHandler on_literal;
  std::function<void(std::string)> on_warning;
  const sf::Cancellation* cancellation = nullptr;
};

struct Tuning {
  std::vector<sf::Config> configs;
  std::vector<std::string> key;
  sf::TuneBy by = sf::TuneBy::cycles;
};

struct Definition {
  std::string name;
  std::vector<Parameter> parameters;
  bool thread_style = false;
  std::optional<Tuning> tuning{};
  std::function<ir::Kernel(const Request&)> trace{};
  std::function<std::vector<std::filesystem::path>()> imports{};  // null if it can have none
  /// Changes when a fresh trace could differ from an earlier one. Null if it never could.
  std::function<std::uint64_t()> generation{};
};

/// What a kernel's body receives for one parameter.
using Symbol = std::variant<Term, Address, std::int64_t, double, std::string, bool>;

using Body = std::function<void(Recording&, std::span<const Symbol>, const Request&)>;

/// Makes a Definition's `trace` from a body that takes symbolic arguments.
void set_body(Definition& definition, Body body);

/// A definition that is already traced.
Definition define(ir::Kernel kernel);

/// Why the tuning does not suit the parameters, or nothing.
std::optional<std::string> tuning_problem(const Tuning& tuning,
                                          std::span<const Parameter> parameters);

std::vector<std::string> names_of(std::span<const Parameter> parameters);

/// A body that records the sf:: operations that a C++ function makes on the calling thread.
Body cpp_body(std::function<void(std::span<const sf::detail::Bound>)> function);

}  // namespace sfjit::trace
