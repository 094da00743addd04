// Kernels: where they come from, and how to launch, check and inspect them.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "sfjit/accuracy.hpp"
#include "sfjit/cancellation.hpp"
#include "sfjit/device.hpp"
#include "sfjit/events.hpp"
#include "sfjit/helper.hpp"
#include "sfjit/label.hpp"
#include "sfjit/launch.hpp"
#include "sfjit/library.hpp"
#include "sfjit/number.hpp"
#include "sfjit/prepared.hpp"
#include "sfjit/proof.hpp"
#include "sfjit/result.hpp"
#include "sfjit/trace.hpp"

namespace sf {

enum class Form { ir, c, portable_c, llvm, assembly, loops };

/// The SF IR of a kernel, for one set of argument kinds, constexpr values and block.
class Trace {
 public:
  Signature signature() const;
  std::string emit(Form form) const;
  std::string emit(Form form, const Cancellation* cancellation) const;
  std::string emit(Form form, const CodeOptions& options) const;
  /// The JIT's code as a static library. The same trace and options give the same bytes.
  Library compile(const CodeOptions& options) const;
  /// The loop IR as one of the JIT's passes leaves it. It is for reading: its text and the passes'
  /// names may change in any release.
  std::string loops_after(std::string_view pass) const;
  std::string loops_after(std::string_view pass, const CodeOptions& options) const;

 private:
  friend struct Internals;
  Trace() = default;
  std::shared_ptr<const void> ir_;
};

/// `sf16_builtins.h`, which both forms of C include.
std::string_view builtins_header();

/// A kernel with the traces and code made for it so far, which its copies share and which go
/// with the last of them. Any number of threads may use one at once.
class Kernel {
 public:
  /// Loads the text that `Trace::emit(Form::ir)` gave. `file` names it in errors.
  static Kernel from_ir(std::string_view text, const std::string& file = "<ir>");

  const std::string& name() const;
  std::vector<std::string> parameters() const;
  /// Those of them that are constexprs.
  std::vector<std::string> constexprs() const;
  /// Whether it is a thread kernel.
  bool takes_block() const;
  /// The files that its source has imported so far, for a build system to watch.
  std::vector<std::filesystem::path> imports() const;

  /// A kernel that tries `configs` once for each distinct value of the `key` arguments.
  Kernel autotune(std::vector<Config> configs, std::vector<std::string> key) const;
  /// The same, by a measure of choice. Wall time chooses only among the configs whose results are
  /// those of the one with the fewest cycles.
  Kernel autotune(std::vector<Config> configs, std::vector<std::string> key, TuneBy by) const;

  /// Runs the kernel, then applies the policy to its events.
  LaunchResult launch(const Launch& how, std::span<const Argument> arguments) const;
  /// Traces, tunes and compiles all that the launch could need, and does not run it.
  PreparedLaunch prepare(const Launch& how, std::span<const Argument> arguments) const;
  /// Runs copies of the buffers on `how.backend` and on the interpreter, and describes the first
  /// element, counter or fault in which they differ.
  std::optional<std::string> check(const Launch& how, std::span<const Argument> arguments) const;
  /// Says by source line how the JIT would run this launch.
  std::string explain(const Launch& how, std::span<const Argument> arguments) const;
  /// Interprets the launch on copies of its buffers, and gives each source line's events.
  EventReport events(const Launch& how, std::span<const Argument> arguments) const;
  /// Likewise, with the policy off, and gives how far each line and buffer is from real arithmetic.
  /// Inside an AccuracyScope it starts from that scope's twins, and leaves them as they are.
  AccuracyReport accuracy(const Launch& how, std::span<const Argument> arguments,
                          const Progress& progress = {}) const;
  /// Tries to prove that no data within the ranges can make the launch saturate, wrap or fault, or
  /// meet div0 or invalid. Arguments with no range keep their contents. It changes no buffer.
  ProofReport prove(const Launch& how, const DataRanges& ranges,
                    std::span<const Argument> arguments, const Progress& progress = {}) const;
  /// Traces and launches nothing. An autotuned kernel takes its first config.
  Trace trace(const Launch& how, std::span<const Argument> arguments) const;
  /// The trace that the launch would run, for which an autotuned kernel is tuned.
  Trace tune(const Launch& how, std::span<const Argument> arguments) const;

  template <std::convertible_to<Argument>... Arguments>
  LaunchResult launch(const Launch& how, const Arguments&... arguments) const {
    return launch(how, pack(arguments...));
  }
  template <std::convertible_to<Argument>... Arguments>
  PreparedLaunch prepare(const Launch& how, const Arguments&... arguments) const {
    return prepare(how, pack(arguments...));
  }
  template <std::convertible_to<Argument>... Arguments>
  std::optional<std::string> check(const Launch& how, const Arguments&... arguments) const {
    return check(how, pack(arguments...));
  }
  template <std::convertible_to<Argument>... Arguments>
  std::string explain(const Launch& how, const Arguments&... arguments) const {
    return explain(how, pack(arguments...));
  }
  template <std::convertible_to<Argument>... Arguments>
  EventReport events(const Launch& how, const Arguments&... arguments) const {
    return events(how, pack(arguments...));
  }
  template <std::convertible_to<Argument>... Arguments>
  AccuracyReport accuracy(const Launch& how, const Arguments&... arguments) const {
    return accuracy(how, pack(arguments...));
  }
  template <std::convertible_to<Argument>... Arguments>
  ProofReport prove(const Launch& how, const DataRanges& ranges,
                    const Arguments&... arguments) const {
    return prove(how, ranges, pack(arguments...));
  }
  template <std::convertible_to<Argument>... Arguments>
  Trace trace(const Launch& how, const Arguments&... arguments) const {
    return trace(how, pack(arguments...));
  }
  template <std::convertible_to<Argument>... Arguments>
  Trace tune(const Launch& how, const Arguments&... arguments) const {
    return tune(how, pack(arguments...));
  }

 private:
  friend struct Internals;
  Kernel() = default;

  template <class... Arguments>
  static std::array<Argument, sizeof...(Arguments)> pack(const Arguments&... arguments) {
    return {Argument(arguments)...};
  }

  std::shared_ptr<void> state_;
};

/// The kernels of one source text: the kernel language, or IR text. Its imports are looked for
/// beside the file that it is named after.
class Module {
 public:
  static Module from_source(std::string_view text, const std::string& file = "<source>");
  static Module from_file(const std::filesystem::path& path);

  std::vector<std::string> kernel_names() const;
  /// The name may be left out where there is one kernel, or the file itself defines just one.
  Kernel kernel(std::string_view name = {}) const;
  /// Each function is a helper, and so is each kernel. IR text has none.
  std::vector<std::string> helper_names() const;
  Helper helper(std::string_view name) const;

 private:
  friend struct Internals;
  Module() = default;

  std::shared_ptr<void> state_;
  std::string file_, default_name_;
  std::vector<std::pair<std::string, Kernel>> kernels_;
  std::vector<std::string> helpers_;
};

/// The ready-made kernels and helpers of docs/kernels.md, such as "fft" and "log2_of".
Module kernels();

namespace detail {

enum class ParameterKind { value, pointer, integer, real, string };
using Bound = std::variant<Value, Pointer, std::int64_t, double, std::string, bool>;

Kernel make_kernel(std::string name, std::vector<std::string> names,
                   const std::vector<ParameterKind>& kinds, bool thread_style,
                   std::function<void(std::span<const Bound>)> body);

template <class T>
inline constexpr ParameterKind kind_of =
    std::same_as<T, Pointer>                                            ? ParameterKind::pointer
    : std::same_as<T, Value>                                            ? ParameterKind::value
    : std::floating_point<T>                                            ? ParameterKind::real
    : std::same_as<T, std::string> || std::same_as<T, std::string_view> ? ParameterKind::string
                                                                        : ParameterKind::integer;

[[noreturn]] void refuse_constexpr(std::span<const std::string> names, std::size_t position,
                                   std::int64_t value, std::int64_t least, std::uint64_t greatest);

template <class T>
T unpack(std::span<const Bound> bound, std::span<const std::string> names, std::size_t position) {
  if constexpr (std::is_arithmetic_v<T>) {
    if (const auto* const flag = std::get_if<bool>(&bound[position])) return static_cast<T>(*flag);
  }
  if constexpr (kind_of<T> == ParameterKind::string) {
    return std::get<std::string>(bound[position]);
  } else if constexpr (kind_of<T> == ParameterKind::real) {
    const auto* const whole = std::get_if<std::int64_t>(&bound[position]);
    return whole ? static_cast<T>(*whole) : static_cast<T>(std::get<double>(bound[position]));
  } else if constexpr (kind_of<T> == ParameterKind::integer) {
    static_assert(std::integral<T>,
                  "a kernel's parameter is an sf::Pointer, an sf::Value, or a constexpr: an "
                  "integer, a double or a std::string");
    const auto value = std::get<std::int64_t>(bound[position]);
    if (!std::same_as<T, bool> && !fits<T>(value)) {
      refuse_constexpr(names, position, value,
                       static_cast<std::int64_t>(std::numeric_limits<T>::min()),
                       static_cast<std::uint64_t>(std::numeric_limits<T>::max()));
    }
    return static_cast<T>(value);
  } else {
    return std::get<T>(bound[position]);
  }
}

template <class Result, class... Parameters>
Kernel make_kernel(std::string name, std::vector<std::string> names, bool thread_style,
                   std::function<Result(Parameters...)> body) {
  static_assert(std::is_void_v<Result>, "a kernel returns nothing: store its results");
  auto call = [names, body = std::move(body)](std::span<const Bound> bound) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      body(unpack<std::decay_t<Parameters>>(bound, names, I)...);
    }(std::index_sequence_for<Parameters...>{});
  };
  return make_kernel(std::move(name), std::move(names), {kind_of<std::decay_t<Parameters>>...},
                     thread_style, std::move(call));
}

}  // namespace detail

/// A block kernel from a function of Pointers, Values and constexprs: host numbers or strings.
/// `names` are theirs, for named arguments, autotuning and messages; `{}` leaves them arg0, ...
template <class Function>
Kernel jit(std::string name, std::vector<std::string> names, Function body) {
  return detail::make_kernel(std::move(name), std::move(names), false,
                             std::function(std::move(body)));
}

/// A thread kernel, likewise.
template <class Function>
Kernel kernel(std::string name, std::vector<std::string> names, Function body) {
  return detail::make_kernel(std::move(name), std::move(names), true,
                             std::function(std::move(body)));
}

}  // namespace sf
