// What a launch is given: its grid and options, and its arguments.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "sfjit/cancellation.hpp"
#include "sfjit/device.hpp"
#include "sfjit/number.hpp"
#include "sfjit/result.hpp"

namespace sf {

/// A grid or a block: a size, or a function of the integer arguments and the tuned config.
class Extent {
 public:
  /// Not given: a grid of one program, or no block.
  Extent() = default;
  Extent(std::int64_t x, std::int64_t y = 1, std::int64_t z = 1) : size_(Dim3(x, y, z)) {}
  Extent(const Dim3& size) : size_(size) {}
  template <std::invocable<const Config&> Function>
  Extent(Function function) : function_(std::move(function)) {}

  explicit operator bool() const { return size_ || function_; }

 private:
  friend struct Internals;
  std::optional<Dim3> size_;
  std::function<Dim3(const Config&)> function_;
};

/// The function that "X[,Y[,Z]]" spells, for an Extent. Each axis is an expression of the kernel
/// language, as in "cdiv(n, BLOCK)". Its errors are CompileErrors, in which `file` names it.
std::function<Dim3(const Config&)> parse_extent(std::string_view text,
                                                const std::string& file = "<extent>");

struct Launch {
  Extent grid{};
  Extent block{};  ///< For thread kernels only.
  Backend backend = Backend::jit;
  int threads = 0;  ///< The most threads to use; 0 means one for each core.
  const Cancellation* cancellation = nullptr;
};

namespace detail {

/// A plain bool among an Argument's types would attract every pointer.
struct Bool {
  bool value;
};
struct TooWide {};

}  // namespace detail

/// One argument of a launch. It refers to its buffer, its string and its name, and owns none.
class Argument {
 public:
  /// An int, or a constexpr. The launch refuses one that is no 64-bit signed integer.
  template <std::integral T>
  Argument(T value) : value_(static_cast<std::int64_t>(value)) {
    if constexpr (std::same_as<T, bool>) value_ = detail::Bool{value};
    if (!detail::fits<std::int64_t>(value)) value_ = detail::TooWide();
  }
  /// An sf16 scalar, quantized through the policy at the launch, or a float constexpr.
  Argument(double value) : value_(Literal(value)) {}
  Argument(const Literal& value) : value_(value) {}
  Argument(const Scalar& value) : value_(value) {}
  Argument(const Buffer& buffer) : value_(&buffer) {}
  /// A string constexpr.
  template <std::convertible_to<std::string_view> Text>
  Argument(const Text& text) : value_(std::string_view(text)) {}
  /// The launch refuses it, and says to upload it.
  Argument(const HostArray& array) : value_(&array) {}

 private:
  friend struct Internals;
  friend Argument arg(std::string_view name, Argument value);

  std::string_view name_;
  std::variant<std::int64_t, Literal, Scalar, const Buffer*, const HostArray*, std::string_view,
               detail::Bool, detail::TooWide>
      value_;
};

/// An argument by name.
inline Argument arg(std::string_view name, Argument value) {
  value.name_ = name;
  return value;
}

}  // namespace sf
